"""The installed extension in the real Blender, worked with the mouse and the keyboard."""

import json
import subprocess

import bpy
import pytest
import real_blender
from scripted_demo import build_scripted_demo

from autodirector import cli

pytestmark = [pytest.mark.once, pytest.mark.slow]

SESSION = """
    import json
    import bpy
    from window_steps import *
    from {extension} import api
    from {extension}.ui.director import pictures

    DIRECT, CLEAR, THIRD_SHOT, SIZE = (80, 76), (215, 76), (40, 213), (160, 441)
    PICTURES, TAKES, FOURTH_TAKE = (213, 141), (130, 511), (190, 320)

    def cuts():
        markers = window().scene.timeline_markers
        return sorted((marker.frame, marker.camera.name) for marker in markers)

    def busy():
        return any("autodirector" in op.bl_idname.lower() for op in window().modal_operators)

    def third():
        shot = api.shots(window().scene)[2]
        return shot.size, shot.kept, shot.lens_mm

    def choose_full_shot():
        yield from click(*SIZE)
        yield from pause()
        window().event_simulate("F", "PRESS", x=sidebar().x + SIZE[0], y=sidebar().y + 300)
        yield from until(busy, 50)

    def picture():
        shot = pictures.played_shots(window().scene)[2]
        icon, is_current = pictures.shot_picture(window().scene, shot)
        return is_current and icon

    def take():
        scene = window().scene
        place = scene.camera.matrix_world.translation.to_tuple(3)
        return api.shots(scene)[2].take, scene.frame_current, place

    def choose_by_eye(seen):
        scene = window().scene
        scene.frame_end = api.shots(scene)[5].end  # fewer pictures to draw
        bpy.ops.ed.undo_push(message="Shorter")
        yield from click(*PICTURES)
        yield from until(picture, 900)
        yield from screenshot({folder!r}, "listed")
        seen["pictures"] = [picture()]
        yield from click(*TAKES)
        yield from until(lambda: pictures.open_grid(scene))
        grid = pictures.open_grid(scene)
        yield from until(lambda: pictures.take_picture(grid, 4), 900)
        scene.frame_set(scene.frame_current + 5)
        yield from screenshot({folder!r}, "takes")
        seen["takes"] = [take()]
        yield from click(*FOURTH_TAKE)
        yield from pause()
        seen["takes"].append(take())
        seen["pictures"].append(picture())
        yield from press("Z", ctrl=True)
        yield from until(lambda: grid.number == 1, 100)
        yield from until(lambda: picture() != seen["pictures"][1], 100)
        seen["takes"].append(take())
        seen["pictures"].append(picture())
        seen["images"] = bpy.data.images.keys()
        window().scene.objects["Anna"].delta_location.x += 1
        yield from until(lambda: grid.number is None, 100)
        yield from until(lambda: not picture(), 100)
        yield from screenshot({folder!r}, "outdated")
        window().scene.autodirector.show_pictures = False

    def session():
        seen = dict(objects=sorted(bpy.data.objects.keys()))
        viewport().spaces.active.shading.color_type = "MATERIAL"
        yield from open_tab()
        yield from click(*DIRECT)
        yield from until(busy, 50)
        yield from press("ESC")
        yield from until(lambda: not busy(), 50)
        hidden = [obj.name for obj in bpy.data.objects if obj.hide_viewport]
        seen["cancelled"] = cuts(), hidden, window().scene.frame_current

        yield from click(*DIRECT)
        yield from until(cuts)
        yield from pause()
        seen["directed"] = cuts()
        seen["looking"] = viewport().spaces.active.region_3d.view_perspective
        yield from click(*THIRD_SHOT)
        viewport().spaces.active.show_object_viewport_mesh = True
        yield from screenshot({folder!r}, "directed")
        viewport().spaces.active.show_object_viewport_mesh = False
        seen["jumped"] = window().scene.frame_current, window().scene.camera.name
        # A script cannot open a panel, so a copy that starts open is added.
        closed = bpy.types.AUTODIRECTOR_PT_score
        score = type("AUTODIRECTOR_PT_open", (closed,), dict(bl_options=set(), bl_parent_id=""))
        bpy.utils.register_class(score)
        score.append(lambda *_: seen.update(scores=list(api.shots(window().scene)[2].scores)))
        sidebar().tag_redraw()
        yield from until(lambda: "scores" in seen, 50)
        bpy.utils.unregister_class(score)

        sizes = [third()]
        for esc in (True, False):
            yield from choose_full_shot()
            if esc:
                yield from press("ESC")
            yield from until(lambda: not busy())
            yield from pause()
            sizes.append(third())
        seen["view"] = viewport().spaces.active.region_3d.view_perspective
        for again in (False, True, False):
            yield from press("Z", ctrl=True, shift=again)
            sizes.append(third())
        seen["sizes"] = sizes
        yield from press("Z", ctrl=True)
        seen["undone"] = cuts(), sorted(bpy.data.objects.keys())
        seen["playhead"] = [window().scene.frame_current]
        yield from press("Z", ctrl=True, shift=True)
        seen["redone"] = cuts()
        seen["playhead"] += [window().scene.frame_current, window().scene.camera.name]
        yield from choose_by_eye(seen)
        yield from click(*CLEAR)
        yield from pause()
        seen["cleared"] = cuts(), sorted(bpy.data.objects.keys())
        print("SEEN", json.dumps(seen))

    bpy.ops.wm.open_mainfile(filepath={blend!r}, load_ui=False)
    play(session())
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("window")
    blender = real_blender.find(folder)
    bpy.ops.wm.read_homefile(use_empty=True)
    build_scripted_demo(bpy.context.scene)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "square.blend"), copy=True)
    blender.install_extension()
    return blender.play_session(SESSION, blend=folder / "square.blend") | {"folder": folder}


def test_esc_cancels_and_leaves_no_trace(session):
    assert session["cancelled"] == [[], [], 1]


def test_the_button_gives_the_same_cuts_as_the_command(session):
    folder = session["folder"]
    out = ("--out", folder / "film.blend", "--report", folder / "film.json")
    assert cli.run([str(word) for word in ("direct", folder / "square.blend", *out)]) == 0
    shots = json.loads((folder / "film.json").read_text())["shots"]
    assert len(shots) > 5
    assert session["directed"] == [[shot["start"], shot["camera"]] for shot in shots]


def test_the_shot_list_jumps_to_a_shot(session):
    assert session["jumped"] == session["directed"][2]


def test_direct_looks_through_the_film(session):
    assert session["looking"] == "CAMERA"


def test_undo_and_redo_leave_the_playhead_alone(session):
    frame, camera = session["jumped"]
    assert session["playhead"] == [frame, frame, camera]


def test_the_score_panel_draws_a_shots_terms(session):
    assert session["scores"]


def test_directing_is_one_undo_step(session):
    assert session["undone"] == [[], session["objects"]]
    assert session["redone"] == session["directed"]


def test_a_shot_is_changed_cancelled_undone_and_redone(session):
    was, cancelled, changed, undone, redone, _ = session["sizes"]
    assert was == cancelled == undone != changed == redone
    assert changed[:2] == ["full", True]
    assert session["view"] == "CAMERA"


def test_a_take_is_picked_from_the_grid_and_undone_in_one_step(session):
    was, picked, undone = session["takes"]
    assert (was[0], picked[:2]) == (1, [4, was[1]])
    assert picked[2] != was[2]
    assert undone == was


def test_a_shots_picture_follows_it_and_is_not_in_the_file(session):
    was, picked, undone = session["pictures"]
    assert was and picked and was == undone != picked
    assert session["images"] == []


def test_clear_removes_the_edit(session):
    assert session["cleared"] == [[], session["objects"]]


def test_the_window_shows_the_film(session):
    picture = session["folder"] / "directed.png"
    subprocess.run(["convert", picture.with_suffix(".xwd"), picture], check=True)
    colours = subprocess.check_output(["identify", "-format", "%k", picture])
    assert int(colours) > 2000
