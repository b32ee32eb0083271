"""Runs a command from this copy of the package, whether or not it is installed.

python -P launch.py render film.blend --out frames
blender -b -P launch.py -- render film.blend --out frames
"""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path


def main() -> int:
    # Not by way of sys.path: the folder above may hold a bpy and a numpy for another Python.
    opening = Path(__file__).resolve().with_name("__init__.py")
    spec = importlib.util.spec_from_file_location("autodirector", opening)
    assert spec and spec.loader
    sys.modules[spec.name] = package = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(package)
        cli = importlib.import_module("autodirector.cli")
        if Path(sys.argv[0]).name == Path(__file__).name:
            cli.main()
        return int(cli.run_in_blender(sys.argv[sys.argv.index("--") + 1 :]))
    except Exception:  # left to itself, Blender would exit with 0
        traceback.print_exc()
        return 1


if __name__ == "__main__":
    sys.exit(main())
