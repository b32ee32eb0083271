"""The Check panel and the Preview and Export panel, in the real Blender's window."""

import pytest
import real_blender
import sets
from planted_cameras import ANNA, aim, on_anna, on_ben

pytestmark = [pytest.mark.once, pytest.mark.slow]

SESSION = """
    import json, sys
    sys.path.insert(0, {checkout!r})
    import autodirector, bpy
    from window_steps import *

    CHECK_PANEL, EXPORT_PANEL = (60, 14), (60, 40)
    CHECK, FIRST_FAULT, FIRST_FIX, LAST_FIX = (100, 52), (80, 77), (218, 77), (218, 97)
    FLOOR_PLAN = (100, 118)
    seen = {{}}

    def idle():
        yield from pause()
        yield from until(lambda: not window().modal_operators)
        yield from pause()

    def cuts():
        markers = window().scene.timeline_markers
        return sorted((marker.frame, marker.camera.name) for marker in markers if marker.camera)

    def browser():
        areas = [(w, a) for w in bpy.context.window_manager.windows for a in w.screen.areas]
        return next(((w, a) for w, a in areas if a.type == "FILE_BROWSER"), None)

    def session():
        unregister_panels(lambda panel: panel.bl_label in ("Check", "Preview and Export"))
        viewport().spaces.active.shading.type = "WIREFRAME"  # quick to draw in software
        viewport().spaces.active.overlay.show_overlays = False
        yield from open_tab()
        yield from click(*EXPORT_PANEL)
        yield from pause(8)
        yield from click(*FLOOR_PLAN)
        yield from until(browser, 50)
        yield from pause(8)
        with bpy.context.temp_override(window=browser()[0], area=browser()[1]):
            bpy.ops.file.execute()
        yield from idle()
        yield from click(*CHECK_PANEL)
        yield from pause(8)
        yield from click(*CHECK)
        yield from idle()
        yield from click(*FIRST_FAULT)
        yield from pause()
        seen["frame"] = window().scene.frame_current
        yield from click(*LAST_FIX)
        yield from idle()
        seen["merged"] = cuts()
        yield from click(*FIRST_FIX)
        yield from idle()
        seen["reshot"] = cuts()
        with bpy.context.temp_override(window=window(), area=viewport()):
            bpy.ops.autodirector.playblast("INVOKE_DEFAULT", filepath="//cancelled.mp4")
        yield from pause(1)
        seen["working"] = bool(window().modal_operators)
        yield from press("ESC")
        yield from idle()
        seen["engine"] = window().scene.render.engine
        print("SEEN", json.dumps(seen))

    bpy.ops.wm.open_mainfile(filepath={blend!r}, load_ui=False)
    autodirector.register()
    play(session())
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handoff")
    blender = real_blender.find(folder)
    render = sets.conversation(4).render
    render.resolution_x, render.resolution_y = 160, 90
    on_anna(), on_ben(side=1), aim("C", 92, (2.4, 2.5, 1.5), ANNA)
    blend = sets.save(folder / "talk.blend")
    return folder, blender.play_session(SESSION, checkout=real_blender.CHECKOUT, blend=blend)


def test_a_click_jumps_to_a_fault_and_fix_mends_it(session):
    _, seen = session
    assert seen["frame"] == 49
    assert seen["merged"] == [[1, "A"], [49, "B"]]
    assert [(frame, name[:2]) for frame, name in seen["reshot"]] == [(1, "A"), (49, "sh")]


def test_a_floor_plan_is_saved_through_the_file_browser(session):
    assert ">Anna<" in (session[0] / "talk.svg").read_text(encoding="utf-8")


def test_esc_cancels_a_playblast_and_leaves_nothing(session):
    folder, seen = session
    assert seen["working"]
    assert seen["engine"] != "BLENDER_WORKBENCH"
    assert not list(folder.glob("*.mp4"))
