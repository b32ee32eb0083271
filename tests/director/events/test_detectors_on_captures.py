"""Recognition on real captures, and on the reference scenes."""

import runpy

import pytest
import reference
import sets
import watching
from real_blender import CHECKOUT

from autodirector.core.progress import finish
from autodirector.director.events.analysis import analyse_scene
from autodirector.formats.presets import reader

ROUTINE = {"start", "stop", "turn", "walk", "run", "face", "gesture", "follow", "land"}


def test_captures_get_the_actions_that_describe_them():
    table = runpy.run_path(str(CHECKOUT / "scripts" / "action_table"))
    rows = list(table["measure"](reference.shared() / "data" / "mocap"))
    missed = {row.file: row.missed for row in rows if row.missed}
    assert len(rows) > 30 and len(missed) <= 0.1 * len(rows), missed
    assert not {row.file: row.invented for row in rows if row.invented}


@pytest.mark.parametrize("name", ["dialogue", "gym", "chase", "stunt"])
def test_the_moments_of_a_reference_scene_are_found_and_little_else(name):
    sets.reopen(reference.scene(name))
    world = watching.scene_model()
    tree, _ = finish(analyse_scene(world, reader.load_preset(), 1))
    unexplained = [e for e in tree.events if e.source == "observed" and e.kind not in ROUTINE]
    for moment in reference.truth(name)["moments"]:
        found = [
            event
            for event in unexplained
            if event.kind == moment["kind"]
            and abs(world.frames[event.peak] - moment["frame"]) <= world.rate / 2
            and set(moment["objects"]) <= {world.actors[actor].name for actor in event.actors}
        ]
        assert found, moment
        unexplained.remove(found[0])
    assert len([event for event in unexplained if event.strength > 0.5]) <= 1, unexplained
