"""In Blender's window: the shot list notices an edit, and Clear asks before it removes one."""

import pytest
import real_blender
import surface

pytestmark = [pytest.mark.once, pytest.mark.slow]

SESSION = """
    import json
    import bpy
    from window_steps import *
    from {extension}.ui.director import shots_panel as shots

    def clear():
        with bpy.context.temp_override(window=window(), area=viewport()):
            bpy.ops.autodirector.clear("INVOKE_DEFAULT")
        yield from pause()

    def session():
        yield from open_tab()
        yield from pause()
        seen = dict(before=list(shots._pins.values())[0], cameras=[len(bpy.data.cameras)])
        bpy.data.cameras["opening"].show_composition_thirds = True
        yield from pause()
        sidebar().tag_redraw()
        yield from screenshot({folder!r}, "edited")
        seen["after"] = list(shots._pins.values())[0]
        for key in ("ESC", "RET"):
            yield from clear()
            yield from screenshot({folder!r}, "asked")
            yield from press(key)
            seen["cameras"].append(len(bpy.data.cameras))
        print("SEEN", json.dumps(seen))

    bpy.ops.wm.open_mainfile(filepath={blend!r}, load_ui=False)
    play(session())
"""


def test_an_edit_shows_in_the_list_and_clear_asks_first(tmp_path):
    blender = real_blender.find(tmp_path)
    blender.install_extension()
    seen = blender.play_session(SESSION, blend=surface.RELEASES / "0.1.0" / "film.blend")
    assert seen == {"before": "", "after": "edited", "cameras": [10, 10, 0]}
