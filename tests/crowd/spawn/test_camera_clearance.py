"""The crowd's side of the edit: room at the lens, a view of the hero, and detail up close."""

import bpy
import numpy as np
import pytest
import sets
from mathutils import Vector
from stands import populate, zone
from yards import flat

from autodirector import api
from autodirector.blender.crowd.store import crowd_objects
from autodirector.crowd.animation import output_levels

LENSES = {1: -5j, 145: 3 + 4j}


def filmed(seconds):
    scene = sets.fresh(seconds)
    sets.add("Hero", at=(0, 0, 1))
    for frame, at in LENSES.items():
        camera = sets.add("Camera", bpy.data.cameras.new("Camera"), (at.real, at.imag, 1.5))
        camera.rotation_euler = Vector((at.real, at.imag, 0)).to_track_quat("Z", "Y").to_euler()
        scene.timeline_markers.new("Cut", frame=frame).camera = camera
    return scene


def intrusions(tracks):
    """The least distance to the lens, and to its line to the hero."""
    places = flat(tracks)
    lens = np.where(np.arange(len(places)) < 144, *LENSES.values())[:, None]
    nearest = lens * ((places * lens.conj()).real / abs(lens) ** 2).clip(0.2, 1)
    return abs(places - lens).min(), abs(places - nearest).min()


@pytest.mark.parametrize("behaviour", ["wander", "stand"])
def test_on_request_nobody_is_at_the_lens_or_before_the_hero(behaviour):
    scene = filmed(12)
    keys = {"count": 70, "behaviour": behaviour, "area": zone("Square", 7)}
    if behaviour == "wander":
        lens, line = intrusions(populate(scene, **keys))
        assert lens < 0.6 and line < 0.1
    tracks = populate(scene, clear_lens=1.5, hero="Hero", **keys)
    lens, line = intrusions(tracks)
    assert len(tracks) == 70 and lens > 1.5 and line > 0.4


def test_there_must_be_a_camera_to_keep_clear_of():
    with pytest.raises(api.UserError, match="no camera"):
        populate(sets.fresh(0.1), clear_lens=1)


def test_those_who_are_large_in_a_shot_get_their_own_poses(monkeypatch):
    monkeypatch.setattr(output_levels, "MAX_OWN_POSES", 0)
    scene = filmed(0.5)
    tracks = populate(scene, count=300, area=zone("Square", 20), level="auto", detail=0.4)
    own = [
        each.value
        for obj in crowd_objects(scene) & set(scene.objects)
        if not obj.name.endswith("mass")
        for each in obj.data.attributes["id"].data
    ]
    ahead = flat(tracks)[0] - LENSES[1]
    # On a 50 mm lens, a person fills 0.4 of the height at about 11 m.
    assert set(np.flatnonzero((abs(ahead.real) < 0.36 * ahead.imag) & (ahead.imag < 9.5))) <= set(
        own
    )
    assert own and (ahead[own].imag > 0).all() and abs(ahead[own]).max() < 13
