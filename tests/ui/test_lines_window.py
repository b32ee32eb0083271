"""Correcting a speaker from its menu, in the real Blender's window. It has no `aud` module."""

import pytest
import real_blender
import sets
import talkers

pytestmark = [pytest.mark.once, pytest.mark.slow(seconds=20)]

SESSION = """
    import importlib, json
    import bpy
    from window_steps import *

    EVENTS, ANALYSE = (60, 140), (100, 172)
    panel = importlib.import_module({extension!r} + ".ui.director.events_panel")

    def speakers():
        return [e.objects[0] for e in panel.shown_film(bpy.context).events if e.kind == "talk"]

    def session():
        yield from open_tab()
        yield from click(*EVENTS)
        yield from pause(8)
        yield from click(*ANALYSE)
        yield from until(lambda: not window().modal_operators)
        yield from pause()
        seen = [speakers()]
        line = next(e for e in panel.shown_film(bpy.context).events if e.kind == "talk")
        with bpy.context.temp_override(window=window(), area=viewport(), region=sidebar()):
            bpy.ops.autodirector.choose_speaker("INVOKE_DEFAULT", frame=line.start, was="Anna")
        yield from pause()
        for value in ("PRESS", "RELEASE"):
            window().event_simulate("B", value)
        yield from pause()
        seen.append(speakers())
        yield from press("Z", ctrl=True)
        print("SEEN", json.dumps([*seen, speakers()]))

    bpy.ops.wm.open_mainfile(filepath={blend!r}, load_ui=False)
    play(session())
"""


def test_the_menu_corrects_a_speaker_and_undo_takes_it_back(tmp_path):
    blender = real_blender.find(tmp_path)
    scene = talkers.pair()
    talkers.strip(tmp_path, "anna_01", 1, talkers.voice([(0.5, 2)])).sound.pack()
    talkers.shape_key(scene.objects["Ben"], "Key", talkers.MOUTH, talkers.syllables([(3, 5)]))
    blender.install_extension()
    seen = blender.play_session(SESSION, blend=sets.save(tmp_path / "talk.blend"))
    assert seen == [["Anna", "Ben"], ["Ben", "Ben"], ["Anna", "Ben"]]
