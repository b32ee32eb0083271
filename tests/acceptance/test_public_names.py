"""The names that each release made public still hold, and the reference lists today's."""

import inspect
import json
import re
import subprocess
import sys

import pytest
import surface
from real_blender import CHECKOUT

from autodirector import __version__, api


@pytest.fixture(scope="module")
def promises():
    return json.loads(json.dumps(surface.promises()))


def test_this_version_is_recorded():
    recorded = surface.promised_by(surface.RELEASES / __version__)
    kinds = {path.split(" > ")[0] for path in recorded}
    assert kinds >= {"api", "type", "operator", "scene", "command", "setting", "format", "word"}


def test_no_internal_argument_takes_up_a_position():
    for function, name in (each.split(".") for each in surface.INTERNAL_ARGUMENTS):
        argument = inspect.signature(getattr(api, function)).parameters[name]
        assert argument.kind == argument.KEYWORD_ONLY, function


@pytest.mark.parametrize("release", sorted(surface.RELEASES.iterdir()), ids=lambda f: f.name)
def test_no_promise_is_broken(release, promises):
    faults = list(surface.broken(surface.promised_by(release), promises))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({"api > new": "name", "api > new > x": "argument", "api > new > x > required": True}, 0),
        ({"api > direct > mood": "argument", "api > direct > mood > default": 1}, 0),
        ({"setting > pace > most": 2, "format > plan > version": 9}, 0),
        ({"command > direct > --out > required": None}, 0),
        ({"api > direct > mood": "argument", "api > direct > mood > required": True}, 1),
        ({"command > direct > --report > required": True}, 1),
        ({"api > direct > preset > position": 2}, 1),
        ({"setting > pace > most": 0.5}, 1),
        ({"operator > direct": None, "type > Shot > reason": None}, 2),
        ({"scene > autodirector_crowd_setup > groups > level > choice > rigs": 1}, 1),
    ],
)
def test_additions_pass_and_breaks_do_not(promises, change, faults):
    changed = {path: value for path, value in (promises | change).items() if value is not None}
    released = {path: value for path, value in promises.items() if value is not None}
    assert len(list(surface.broken(released, changed))) == faults


def test_the_reference_pages_are_fresh(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "scripts/reference_pages", tmp_path], check=True)
    pages = {page.name: page.read_text(encoding="utf-8") for page in tmp_path.iterdir()}
    for name, text in pages.items():
        kept = (CHECKOUT / "docs" / name).read_text(encoding="utf-8")
        assert kept == text, "Run scripts/reference_pages"
    assert all(re.search(rf"\b{name}\b", pages["api.md"]) for name in api.__all__)
    assert all(function.__doc__ for function in surface.functions().values())
