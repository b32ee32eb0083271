"""Each part of the package imports only from the layers below it."""

import ast
import sys
import tomllib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "autodirector"
LAYERS = [
    {"maths"},
    {"model"},
    {"behaviour", "motion"},
    {"director", "crowd", "story", "figure", "formats"},
    {"pipeline"},
    {"blender"},
    {"api"},
    {"ui", "cli"},
    {"__init__", "__main__", "launch"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
ONLY_IN_BLENDER = {
    *("bpy", "mathutils", "bmesh", "bpy_extras", "addon_utils"),
    *("blf", "gpu", "gpu_extras", "imbuf"),
}
MANIFEST = tomllib.loads((PACKAGE.parent / "blender_manifest.toml").read_text())
BUNDLED = {Path(wheel).name.split("-")[0] for wheel in MANIFEST["wheels"]}


def imports(module, source):
    """(line, is relative, dotted path from the package or the top) of every import."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, False, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            named = node.module.split(".") if node.module else []
            base = list(module[: -node.level]) if node.level else []
            if node.level > len(module):
                base = [".."]
            for alias in node.names:
                yield node.lineno, bool(node.level), [*base, *named, alias.name]


def faults(path, source):
    module = Path(path).with_suffix("").parts
    part = module[0]
    if part not in HEIGHT:
        yield f"{path}: '{part}' has no place in LAYERS"
        return
    for line, relative, (target, *_) in imports(module, source):
        where = f"{path}:{line}"
        if relative:
            if target not in (part, "__version__") and HEIGHT.get(target, 99) >= HEIGHT[part]:
                yield f"{where}: {part} may not import {target}"
        elif target == PACKAGE.name:
            yield f"{where}: use a relative import; the installed extension has another name"
        elif target in ONLY_IN_BLENDER:
            if HEIGHT[part] < HEIGHT["blender"]:
                yield f"{where}: {part} must work without {target}"
        elif target in BUNDLED:
            if not source.splitlines()[line - 1].startswith(" "):
                yield f"{where}: import {target} where it is used; a bare checkout lacks it"
        elif target != "numpy" and target not in sys.stdlib_module_names:
            yield f"{where}: Blender does not ship {target}"


def test_the_package_keeps_to_its_layers():
    found = [
        fault
        for path in sorted(PACKAGE.rglob("*.py"))
        for fault in faults(path.relative_to(PACKAGE), path.read_text(encoding="utf-8"))
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("model/take.py", "from ..director import edit"),
        ("director/cast/__init__.py", "from ... import api"),
        ("director/edit.py", "from ..formats.presets import load"),
        ("api.py", "def late():\n    from . import ui"),
        ("formats/report.py", "import bpy.types"),
        ("maths/boxes.py", "from mathutils import Vector"),
        ("ui/panel.py", "from autodirector import api"),
        ("ui/panel.py", "from ...maths import boxes"),
        ("blender/keys.py", "import scipy"),
        ("formats/presets.py", "import tomlkit"),
        ("helpers.py", ""),
    ],
)
def test_the_check_notices(path, source):
    assert len(list(faults(path, source))) == 1
