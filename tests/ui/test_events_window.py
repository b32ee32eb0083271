"""The Events panel and the predicted paths, in the real Blender's window."""

import subprocess

import pytest
import real_blender
import sets
from cues import Run, Stand, Wave

pytestmark = [pytest.mark.once, pytest.mark.slow]

SESSION = """
    import json
    import bpy
    from mathutils import Euler
    from window_steps import *

    EVENTS, ANALYSE, SECOND_EVENT = (60, 140), (100, 172), (35, 220)

    def session():
        view = viewport().spaces.active.region_3d
        view.view_location, view.view_distance = (8.5, 0, 2.5), 24
        view.view_rotation = Euler((1.3, 0, 0.15)).to_quaternion()
        yield from open_tab()
        yield from click(*EVENTS)
        yield from pause(8)
        yield from screenshot({folder!r}, "before")
        yield from click(*ANALYSE)
        yield from until(lambda: not window().modal_operators)
        yield from pause()
        yield from click(*SECOND_EVENT)
        yield from screenshot({folder!r}, "after")
        print("SEEN", json.dumps(window().scene.frame_current))

    bpy.ops.wm.open_mainfile(filepath={blend!r}, load_ui=False)
    play(session())
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    blender = real_blender.find(folder)
    sets.fresh(8)
    sets.box("Roof", (12, 0, 1.5), (6, 6, 3))
    sets.thrown("Ball", (0, 0, 0.2), (5.5, 0, 11.5), floor=3)
    sets.person("Anna", [Stand(3), Wave(2), Run([(7, -4)])], (-1, -2), (2, -5))
    blender.install_extension()
    return folder, blender.play_session(SESSION, blend=sets.save(folder / "throw.blend"))


def test_the_list_jumps_to_the_frame_of_a_prediction(session):
    assert 25 < session[1] < 37


def test_the_predicted_path_is_drawn(session):
    def blue_pixels(name):
        picture = f"{session[0] / name}.xwd"
        rgb = subprocess.check_output(["convert", picture, "-depth", "8", "rgb:-"])
        pixels = zip(rgb[::3], rgb[1::3], rgb[2::3], strict=True)
        return sum(b > 230 and g > 170 and r < 150 for r, g, b in pixels)

    assert blue_pixels("after") > blue_pixels("before") + 500
