"""Runs inside Blender's window: plays a generator of steps on a timer, as a user would act."""

import os
import shutil
import sys
import traceback

import bpy

TAB = "AutoDirector"


def play(steps):
    """Each `yield` lets Blender draw and handle events. Blender exits with the outcome."""

    def tick():
        try:
            next(steps)
        except StopIteration:
            code = 0
        except BaseException:
            traceback.print_exc()
            code = 1
        else:
            return 0.1
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)

    # Drawing is in software, so none is spent on meshes, anti-aliasing or the other editors.
    viewport().spaces.active.show_object_viewport_mesh = False
    window().scene.autodirector.show_pictures = False
    bpy.context.preferences.system.viewport_aa = "OFF"
    for area in window().screen.areas:
        if area.type != "VIEW_3D":
            area.type = "INFO"
    bpy.app.timers.register(tick, first_interval=0.5, persistent=True)


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def sidebar():
    return next(region for region in viewport().regions if region.type == "UI")


def pause(ticks=3):
    for _ in range(ticks):
        yield


def until(condition, ticks=3000):
    for _ in range(ticks):
        if condition():
            return
        yield
    raise TimeoutError("the window never got there")


def open_tab():
    viewport().spaces.active.show_region_ui = True
    yield from pause(8)
    sidebar().active_panel_category = TAB
    sidebar().tag_redraw()
    yield from pause()


def unregister_panels(keep):
    """Leave only the panels that pass `keep`, so that clicks land on them."""

    def depth(panel):
        parent = getattr(panel, "bl_parent_id", "")
        return 1 + depth(getattr(bpy.types, parent)) if parent else 0

    names = (name for name in dir(bpy.types) if name.startswith("AUTODIRECTOR_PT"))
    for panel in sorted((getattr(bpy.types, name) for name in names), key=depth, reverse=True):
        if not keep(panel):
            bpy.utils.unregister_class(panel)


def click(right, down):
    """At a place in the sidebar, in pixels from its top left corner."""
    place = {"x": sidebar().x + right, "y": sidebar().y + sidebar().height - down}
    for kind, value in (("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE")):
        window().event_simulate(kind, value, **place)
        yield


def drag(start, end, cancel=False, midway=(), **modifiers):
    """Between two places in the window. `midway` are steps to play before letting go."""

    def send(kind, value, place):
        window().event_simulate(kind, value, x=round(place[0]), y=round(place[1]), **modifiers)

    for event in (("MOUSEMOVE", "NOTHING"), ("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS")):
        send(*event, start)
        yield
    for share in (0.5, 1):
        send("MOUSEMOVE", "NOTHING", [a + share * (b - a) for a, b in zip(start, end, strict=True)])
        yield
    yield from midway
    for event in [("ESC", "PRESS"), ("ESC", "RELEASE")] * cancel + [("LEFTMOUSE", "RELEASE")]:
        send(*event, end)
        yield
    yield from until(lambda: not window().modal_operators)
    yield from pause(2)


def press(key, **modifiers):
    place = {"x": viewport().x + 200, "y": viewport().y + 200}
    window().event_simulate("MOUSEMOVE", "NOTHING", **place)
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, **place, **modifiers)
    yield from pause()


def screenshot(folder, name):
    """Copy the X server's screen, as Blender's own operator gives a black picture there."""
    yield from pause(8)
    shutil.copy(f"{folder}/Xvfb_screen0", f"{folder}/{name}.xwd")
