"""Animations that people made, and cases that they reported, measured by the outside judges."""

import pytest
import reference

from autodirector import cli

# The judges and the authors' files are 4.5's.
pytestmark = [pytest.mark.slow(seconds=200), pytest.mark.wheel("4.5")]

AUTHORED = (
    *("bridge", "buggy", "chest", "cloak", "doorway", "jets", "lamp"),
    *("peek", "robotarm", "sawmill", "shatter", "titles", "tumble"),
)
CASES = {
    "judge_reported.py": ("lift", "mirrored", "twos", "layered", "drawn", "node_van"),
    "judge_habits.py": ("render_only", "title", "fountain"),
}


def directed(name, folder):
    film = folder / "film.blend"
    assert cli.run(["direct", str(reference.scene(name)), "--out", str(film)]) == 0
    return film


def assert_passes(*arguments):
    verdict = reference.run(*arguments)
    assert verdict.returncode == 0, verdict.stdout[-600:] + verdict.stderr


@pytest.mark.parametrize("name", [*AUTHORED, "dogfight", "gauntlet", "rider", "one_rig"])
def test_the_pictures_show_the_leads_and_the_moments(name, tmp_path):
    scene, film = reference.scene(name), directed(name, tmp_path)
    assert_passes("judge_picture.py", film, scene.with_suffix(".truth.json"))
    if name in ("bridge", "robotarm", "tumble"):
        assert_passes("judge_action.py", film, scene.with_suffix(".author.blend"))
        assert cli.run(["check", str(film)]) == 0


@pytest.mark.parametrize(("judge", "name"), [(j, n) for j, names in CASES.items() for n in names])
def test_a_reported_case(judge, name, tmp_path):
    assert_passes(judge, name, directed(name, tmp_path))
