"""Run a command in Blender itself, with nothing installed.

blender -b shot.blend -P scripts/batch.py -- direct --out film.blend
"""

import sys
import traceback
from pathlib import Path


def main() -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    try:
        from autodirector.cli import run

        return run(arguments, opened=True)
    except Exception:
        # Left to itself, Blender would exit with 0.
        traceback.print_exc()
        return 1


if __name__ == "__main__":
    sys.exit(main())
