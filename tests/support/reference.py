"""The reference material beside the checkout: real assets, scenes built from them, and judges."""

import fcntl
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from real_blender import CHECKOUT, unavailable

SCENES = CHECKOUT / "build" / "scenes"


def shared():
    folder = CHECKOUT.parent / "shared"
    if not (folder / "reference").is_dir():
        unavailable("The reference material is not in ../shared.")
    return folder


def _python_of_4_5():
    if sys.version_info < (3, 13):
        return sys.executable
    usual = os.environ | {"AUTODIRECTOR_PYTHON": "3.11", "AUTODIRECTOR_VENV": ".venv"}
    if Path(sys.prefix) == CHECKOUT / ".venv":
        usual["AUTODIRECTOR_VENV"] = ".venv-4.5"
    return subprocess.check_output([CHECKOUT / "scripts/setup"], env=usual, text=True).strip()


def run(script, *arguments, python=sys.executable):
    command = [python, "-B", shared() / "reference" / script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _builder_of(name):
    """The script that builds a scene."""
    if name in json.loads((shared() / "data/authored/labels.json").read_text()):
        return "scenes_authored.py"
    for script in sorted((shared() / "reference").glob("scenes*.py")):
        if re.search(rf"^def {name}\(\) -> (\w+\.)?Truth", script.read_text(), re.MULTILINE):
            return script.name
    return "scenes.py"


def scene(name):
    """The .blend of a reference scene, built when first wanted, by 4.5, so that all can open it."""
    path, builder = SCENES / f"{name}.blend", _builder_of(name)
    sources = [shared() / "reference" / each for each in (builder, "scenes.py", "stagecraft.py")]
    built = path.with_suffix(".truth.json")
    SCENES.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side
        if not built.exists() or built.stat().st_mtime < max(s.stat().st_mtime for s in sources):
            done = run(builder, SCENES, name, python=_python_of_4_5())
            assert done.returncode == 0, done.stderr
    return path


def truth(name):
    return json.loads(scene(name).with_suffix(".truth.json").read_text())


def command(*arguments):
    """Run the command line in a fresh process, and insist that it succeeds."""
    line = [sys.executable, "-m", "autodirector", *map(str, arguments)]
    done = subprocess.run(line, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done
