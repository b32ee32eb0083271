"""Each package imports only from the layers below it, and nothing imports itself in a cycle."""

import ast
import graphlib
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "autodirector"
LAYERS = [
    {"maths"},
    {"core"},
    {"model"},
    {"animation", "navigation", "spatial"},
    {"director", "crowd", "story", "procedural", "formats"},
    {"batch"},
    {"blender"},
    {"api"},
    {"ui", "cli"},
    {"__init__", "__main__", "launch"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
ONLY_IN_BLENDER = {
    *("bpy", "mathutils", "bmesh", "bpy_extras", "addon_utils"),
    *("blf", "gpu", "gpu_extras", "imbuf", "_cycles"),
}
SHIPPED = {"numpy", "charset_normalizer"}  # with Blender, besides the standard library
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
        elif target not in SHIPPED and target not in sys.stdlib_module_names:
            yield f"{where}: Blender does not ship {target}"


def cycles(sources):
    """In each folder, a cycle among its modules and subfolders, each subfolder taken as a whole."""
    modules = {Path(path).with_suffix("").parts: source for path, source in sources.items()}
    folders = {module[:depth] for module in modules for depth in range(len(module))}
    graphs = defaultdict(lambda: defaultdict(set))
    for module, source in modules.items():
        for _, relative, target in imports(module, source):
            target = tuple(target)
            if not relative or target in folders:
                target += ("__init__",) * relative
            elif target not in modules:  # a name in a module, or in a folder's __init__
                target = (*target[:-1], "__init__") if target[:-1] in folders else target[:-1]
            if relative and target in modules and target not in (module, ("__init__",)):
                depth = next(n for n, part in enumerate(module) if part != target[n])
                graphs[module[:depth]][module[depth]].add(target[depth])
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            yield f"{'/'.join(folder)}: {' imports '.join(reversed(error.args[1]))}"


def sources():
    paths = sorted(PACKAGE.rglob("*.py"))
    return {path.relative_to(PACKAGE): path.read_text(encoding="utf-8") for path in paths}


def test_the_package_keeps_to_its_layers():
    found = [fault for path, source in sources().items() for fault in faults(path, source)]
    assert not found, "\n".join(found)


def test_there_is_no_import_cycle():
    found = list(cycles(sources()))
    assert not found, "\n".join(found)


def test_each_class_has_a_name_of_its_own():
    homes = defaultdict(list)
    for path, source in sources().items():
        for node in ast.parse(source).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(path))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"api/a.py": "from .b import x", "api/b.py": "def late():\n    from . import a"}, 1),
        ({"d/x/a.py": "from ..y.b import f", "d/y/b.py": "", "d/y/c.py": "from ..x import a"}, 1),
        ({"d/x/a.py": "from ..y.b import f", "d/y/b.py": "", "d/y/c.py": "from .b import f"}, 0),
    ],
)
def test_the_check_notices_cycles(files, count):
    assert len(list(cycles(files))) == count


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("model/shots.py", "from ..director import edit"),
        ("director/actors/__init__.py", "from ... import api"),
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
