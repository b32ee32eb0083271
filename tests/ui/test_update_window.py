"""In Blender's window: the Update button, and strips that follow a dragged marker."""

import pytest
import real_blender

pytestmark = [pytest.mark.once, pytest.mark.slow]

SESSION = """
    import json
    import bpy
    from window_steps import *
    from {extension} import api

    UPDATE = 130, 185

    def session():
        scene = window().scene
        scene.frame_end = 12
        bpy.ops.mesh.primitive_plane_add(size=12)
        group = dict(name="Idlers", count=3, ground="Plane")
        api.populate(scene, dict(kind="crowd", version=1, group=[group]))
        scene.frame_end = 24
        seen = dict(before=[fault.camera for fault in api.out_of_date(scene)])
        yield from open_tab()
        yield from screenshot({folder!r}, "stale")
        yield from click(*UPDATE)
        yield from pause()
        yield from until(lambda: not window().modal_operators)
        seen["after"] = [fault.camera for fault in api.out_of_date(scene)]

        bpy.ops.object.camera_add()
        for frame, camera in ((1, scene.camera), (9, bpy.context.view_layer.objects.active)):
            marker = scene.timeline_markers.new("Cut", frame=frame)
            marker.camera = camera
        window().scene = screen = api.sequence(scene)[0]
        strips = screen.sequence_editor.sequences
        strips[1].blend_alpha = 0.5
        marker.frame, scene.frame_end = 15, 30
        yield from until(lambda: screen.frame_end == 30, 100)
        seen["strips"] = [(s.frame_final_start, s.frame_final_end, s.blend_alpha) for s in strips]
        print("SEEN", json.dumps(seen))

    play(session())
"""


def test_update_is_one_click_and_shown_strips_follow_the_timeline(tmp_path):
    blender = real_blender.find(tmp_path)
    blender.install_extension()
    seen = blender.play_session(SESSION)
    assert seen == {"before": ["Idlers"], "after": [], "strips": [[1, 15, 1], [15, 31, 0.5]]}
