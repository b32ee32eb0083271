"""The scenes that films are compared on build, and their leads act when the story says."""

import bpy
import numpy as np
import pytest
from genres import GENRES

pytestmark = pytest.mark.wheel("5.2")

NEAR_S = 0.5  # a key moment's object changes within this time of its frame


def drawn_bounds(name):
    """The corners of the object's box in the world, after modifiers and simulations."""
    obj = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(obj.matrix_world)
    return np.array(obj.bound_box) @ matrix[:3, :3].T + matrix[:3, 3]


@pytest.mark.parametrize("name", GENRES)
def test_the_leads_of_a_genre_scene_change(name):
    genre = GENRES[name]
    scene = genre.build()
    assert not bpy.data.cameras
    tracks = {lead: [] for lead in genre.leads}
    for frame in range(1, genre.frames + 1):
        scene.frame_set(frame)
        for lead, track in tracks.items():
            track.append(drawn_bounds(lead))

    def change(lead, frames=slice(None)):
        """As a share of its largest size."""
        track = np.array(tracks[lead])
        return np.ptp(track[frames], axis=0).max() / np.ptp(track, axis=1).max()

    assert [lead for lead in genre.leads if change(lead) < 0.2] == []
    near = round(NEAR_S * genre.fps)
    idle = [
        (at, lead) for at, lead in genre.moments if change(lead, slice(at - near, at + near)) < 0.02
    ]
    assert idle == []
    genre.view.add_camera()
    assert scene.camera
