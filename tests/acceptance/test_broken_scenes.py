"""A broken scene gets a finite result or a clear message from every command.

Faults are tried several at a time. With AUTODIRECTOR_THOROUGH set, each is tried alone too.
"""

import pytest
import sets
from odd_scenes import COMMANDS, ODDITIES, line_of, run_and_check, sound_scene
from properties import THOROUGH

from autodirector import cli

pytestmark = pytest.mark.divided

READING = ("direct", "live", "analyse", "check", "floor plan", "crowd", "stage", "redo", "reframe")
WRITING = ("sheet", "otio", "csv", "toml", "sequence", "clear")
TOGETHER = [
    (("nan key", "inf key", "nan rig", "nan bone", "nan vertex of a skin"), READING),
    (("nan camera", "nan lens", "inf vertex of a wall"), ("check", "floor plan", *WRITING)),
    (("flat key", "flat rig", "flat wall", "flat camera"), READING[:7]),
    (("one frame", "empty actors"), (*READING, "video")),
    (("lost library",), ("direct", "check", "redo", "reframe", *WRITING)),
    (("nan throughout",), ("check", "redo")),
    (("inf bone",), ("cast crowd", "reframe")),
    *(((name,), tuple(COMMANDS)) for name in ODDITIES if THOROUGH),
]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    sound_scene()
    return sets.save(tmp_path_factory.mktemp("sound") / "sound.blend")


def spoiled(sound, folder, *oddities):
    sets.reopen(sound)
    for oddity in oddities:
        ODDITIES[oddity](folder)
    return sets.save(folder / "in.blend")


@pytest.mark.parametrize(
    ("oddities", "commands"), TOGETHER, ids=[", ".join(o) for o, _ in TOGETHER]
)
def test_commands_on_a_broken_scene(oddities, commands, sound, tmp_path, capfd):
    source = spoiled(sound, tmp_path, *oddities)
    codes = [run_and_check(command, source, tmp_path / command, capfd) for command in commands]
    assert set(codes) != {2}


@pytest.mark.parametrize(
    ("oddity", "command", "words"),
    [
        ("nan floor", "crowd", "'Floor' has a value in its transform or shape"),
        ("nan area", "crowd", "'Area' has a value in its transform or shape"),
        ("nan wall", "stage", "'Wall' has a value in its transform"),
        ("nan vertex of a skin", "cast crowd", "'Anna body' has a value in its mesh"),
        ("nan vertex of an actor", "cast story", "'Cart' has a value in its mesh"),
        ("nan rig throughout", "join", "'Anna' has a value in its transform"),
        ("flat rig", "cast story", "'Anna' has no height"),
        ("empty set", "crowd", "'Floor', which has no faces"),
    ],
)
def test_what_is_named_and_cannot_be_used_is_refused_by_name(
    oddity, command, words, sound, tmp_path, capfd
):
    assert cli.run(line_of(command, spoiled(sound, tmp_path, oddity), tmp_path / "out")) == 2
    assert words in capfd.readouterr().err
    assert not (tmp_path / "out").exists()
