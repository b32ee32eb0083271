"""Takes for two: in time, in touch, and looped without a jump."""

import numpy as np
import pytest
import reference
import sets
from crowds import shown_bodies
from stands import populate, zone
from yards import flat, nearest_gaps

from autodirector import api
from autodirector.blender.crowd.store import crowd_objects


def handshake():
    folder = reference.shared() / "data" / "mocap"
    return [str(folder / name) for name in ("18_01_handshake_A.bvh", "19_01_handshake_B.bvh")]


def test_two_shake_hands_on_their_mark_at_their_time():
    scene = sets.fresh(6)
    sets.add("Mark", at=(5, 3, 0)).rotation_euler.z = 1
    tracks = populate(scene, takes=handshake(), marks="Mark", start=40, level="rigs")
    rigs, gaps = [obj for obj in scene.objects if obj.type == "ARMATURE"], []
    for frame in range(1, 145):
        scene.frame_set(frame)
        hands = [rig.matrix_world @ rig.pose.bones["Hand.R"].center for rig in rigs]
        gaps.append((hands[0] - hands[1]).length)
    clasped = np.flatnonzero(np.array(gaps) < 0.12)
    assert len(clasped) > 10 and clasped.min() > 40
    places = flat(tracks)
    assert abs(places[clasped].mean() - (5 + 3j)) < 0.2 and (places[:30] == places[0]).all()


@pytest.mark.parametrize("takes", ["fight", "handshake"])
def test_loops_are_scattered_apart_and_out_of_step(takes):
    scene = sets.fresh(9 if takes == "fight" else 4)
    takes = handshake() if takes == "handshake" else takes
    tracks = populate(scene, takes=takes, count=12, area=zone("Yard", 8))
    pairs = flat(tracks).reshape(-1, 6, 2)
    assert abs(pairs[..., 0] - pairs[..., 1]).max() < 2.5 and nearest_gaps(tracks).min() > 0.5
    assert len(set(tracks.phases[::2])) == 6 and (tracks.phases[::2] == tracks.phases[1::2]).all()
    frames = range(1, scene.frame_end + 1)
    body = np.array([shown_bodies(scene, f, crowd_objects(scene))[0][::20] for f in frames])
    assert 0.01 < abs(np.diff(body, axis=0)).max() < 0.45
    assert (
        abs(np.diff(body.mean(axis=1), 2, axis=0)).max() < 0.06
    )  # a lunge builds up; a jump does not


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"takes": "walk"}, "two or more"),
        ({"takes": "figth"}, "Did you mean 'fight'"),
        ({"behaviour": "vignette"}, "go together"),
        ({"marks": "Floor"}, "no 'takes'"),
    ],
)
def test_a_vignette_that_cannot_be_played_is_refused(keys, cause):
    with pytest.raises(api.UserError, match=cause):
        populate(sets.fresh(0.1), **keys)
