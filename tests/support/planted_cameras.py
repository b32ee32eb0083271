"""Cameras that an artist might place by hand in `sets.conversation`."""

import sets
from mathutils import Vector

ANNA, BEN = (-0.6, 0, 1.35), (0.6, 0, 1.35)


def aim(name, frame, place, target, lens=70):
    camera = sets.own_camera(name, frame)
    camera.location, camera.data.lens = place, lens
    camera.rotation_euler = (Vector(target) - Vector(place)).to_track_quat("-Z", "Y").to_euler()
    return camera


def on_anna(name="A", frame=1):
    return aim(name, frame, (2.4, -2.5, 1.5), ANNA)


def on_ben(name="B", frame=49, side=-1):
    return aim(name, frame, (-2.4, 2.5 * side, 1.5), BEN)
