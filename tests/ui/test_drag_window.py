"""In Blender's window: a subject and a cut are dragged with the mouse, and each is undone."""

import bpy
import numpy as np
import pytest
import real_blender
import sets
from cues import Stand

from autodirector import api

pytestmark = [pytest.mark.once, pytest.mark.slow]

SESSION = """
    import json
    import bpy
    from bpy_extras.object_utils import world_to_camera_view
    from bpy_extras.view3d_utils import location_3d_to_region_2d
    from mathutils import Vector
    from window_steps import *
    from {extension} import api
    from {extension}.blender.records.camera_edits import camera_fingerprint

    def main(area):
        return next(region for region in area.regions if region.type == "WINDOW")

    def timeline():
        timelines = (area for area in window().screen.areas if area.ui_type == "TIMELINE")
        return max(timelines, key=lambda area: area.height)

    def open_timeline(area):
        area.ui_type = "TIMELINE"
        yield from pause()
        with bpy.context.temp_override(window=window(), area=area, region=main(area)):
            bpy.ops.anim.scene_range_frame()
            bpy.ops.ed.undo_push(message="Start")
        yield from pause(6)

    def face():
        rig = bpy.data.objects["Anna"]
        return rig.matrix_world @ rig.pose.bones["Head"].center

    def face_pixel():
        region = main(viewport())
        return location_3d_to_region_2d(region, region.data, face()) + Vector((region.x, region.y))

    def track_pixel(time):
        region, scale = main(timeline()), bpy.context.preferences.system.ui_scale
        up = min(51 * scale, region.height - 26 * scale)
        return region.x + region.view2d.view_to_region(time, 0, clip=False)[0], region.y + up

    def state():
        scene = window().scene
        markers = sorted(scene.timeline_markers, key=lambda marker: marker.frame)
        return dict(
            face=world_to_camera_view(scene, scene.camera, face())[:2],
            markers=[marker.frame for marker in markers],
            cameras=[camera_fingerprint(marker.camera) for marker in markers],
            kept=[shot.kept for shot in api.shots(scene)],
            frame=scene.frame_current,
        )

    def session():
        viewport().spaces.active.region_3d.view_perspective = "CAMERA"
        yield from open_timeline(min(window().screen.areas, key=lambda area: (area.x, area.y)))
        seen = dict()
        seen["start"] = state()

        def note(name):
            seen[name] = state() | dict(pixel=face_pixel()[:])
            yield

        seen["aim"] = (aim := face_pixel() + Vector((-70, -30)))[:]
        yield from drag(face_pixel(), aim, cancel=True, midway=note("sliding"))
        seen["subject cancelled"] = state()
        yield from drag(face_pixel(), aim)
        yield from note("placed")
        yield from press("Z", ctrl=True)
        seen["subject undone"] = state()

        yield from drag(track_pixel(25), track_pixel(37), cancel=True)
        seen["cut cancelled"] = state()
        yield from drag(track_pixel(25), track_pixel(37))
        yield from note("recut")
        yield from press("Z", ctrl=True)
        seen["cut undone"] = state()

        # That timeline was the low one of Blender's first layout. This one is tall.
        yield from open_timeline(viewport())

        # Away from a cut, a drag from the track is Blender's own box select.
        def note_operators():
            seen["beside"] = [each.bl_idname for each in window().modal_operators]
            yield

        yield from drag(track_pixel(10), track_pixel(20), midway=note_operators())
        window().scene.autodirector_overlays.shot_track = False
        yield from drag(track_pixel(25), track_pixel(37))
        seen["switched off"] = state()

        window().scene.autodirector_overlays.shot_track = True
        window().scene.render.frame_map_new, window().scene.frame_end = 200, 144
        bpy.context.preferences.view.ui_scale = 1.25
        yield from pause(6)
        yield from drag(track_pixel(49), track_pixel(46))
        seen["stretched"] = state()

        def bound():
            keymaps = bpy.context.window_manager.keyconfigs.addon.keymaps
            return sum("autodirector" in i.idname for each in keymaps for i in each.keymap_items)

        before = bound()
        bpy.ops.preferences.addon_disable(module={extension!r})
        for area in window().screen.areas:
            area.tag_redraw()
        yield from pause()
        seen["disabled"] = before, bound(), hasattr(bpy.types, "AUTODIRECTOR_PT_overlays")
        print("SEEN", json.dumps(seen))

    bpy.ops.wm.open_mainfile(filepath={blend!r}, load_ui=False)
    play(session())
"""
PLAN = 'kind = "plan"\nversion = 1\n' + "".join(
    f'[[shot]]\nsubjects = "Anna"\nsize = "{size}"\nmove = "hold"\nduration = 1\n'
    for size in ("medium_long", "close", "full")
)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drag")
    blender = real_blender.find(folder)
    sets.fresh(3)
    sets.person("Anna", [Stand(3)])
    (folder / "plan.toml").write_text(PLAN)
    api.direct(plan=folder / "plan.toml")
    bpy.context.scene.frame_set(10)
    blender.install_extension()
    return blender.play_session(SESSION, blend=sets.save(folder / "film.blend"))


def test_the_picture_follows_the_mouse_and_the_subject_lands_there(seen):
    assert np.abs(np.subtract(seen["sliding"]["pixel"], seen["aim"])).max() < 3
    assert np.abs(np.subtract(seen["placed"]["pixel"], seen["aim"])).max() < 6
    assert seen["placed"]["kept"] == [True, *seen["start"]["kept"][1:]]
    assert seen["placed"]["cameras"][1:] == seen["start"]["cameras"][1:]


def test_a_dragged_cut_moves_alone(seen):
    start, recut = seen["start"], seen["recut"]
    assert (start["markers"], recut["markers"]) == ([1, 25, 49], [1, 37, 49])
    assert recut["cameras"][0] != start["cameras"][0]
    assert recut["cameras"][1:] == start["cameras"][1:]
    assert recut["frame"] == start["frame"]


@pytest.mark.parametrize("thing", ["subject", "cut"])
def test_esc_and_one_undo_each_leave_no_trace(seen, thing):
    assert seen[f"{thing} cancelled"] == seen[f"{thing} undone"] == seen["start"]


def test_other_clicks_are_the_timelines_own(seen):
    assert len(seen["beside"]) == 1 and seen["beside"][0].endswith("_OT_select_box")
    assert seen["switched off"]["cameras"] == seen["start"]["cameras"]


def test_a_cut_is_dragged_at_another_scale_in_stretched_time(seen):
    assert seen["stretched"]["markers"] == [*seen["switched off"]["markers"][:2], 46]


def test_disabling_the_add_on_takes_it_all_away(seen):
    assert seen["disabled"] == [2, 0, False]
