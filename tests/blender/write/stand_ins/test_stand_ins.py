"""What depends on the artist's camera serves whichever camera films, until Clear."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
import real_blender
import reference
import sets
from camera_dependents import (
    CUTS,
    askew_frames,
    card,
    constrain,
    contents,
    direct,
    drive,
    faces,
    frames,
    on_screen,
    place,
    plate,
    played,
    stage,
)

from autodirector import api
from autodirector.api.edit_input import shots_on_screen
from autodirector.blender.compat import modifier_object_inputs
from autodirector.blender.files.open_save import save_scene
from autodirector.blender.records.film import edited_camera_names, read_film_record
from autodirector.blender.records.stand_ins import STAND_INS_KEY
from autodirector.blender.render.workbench import looking_through
from autodirector.blender.timing import set_time
from autodirector.blender.write.sequencer.scene import build_sequence, sequencer_scene_of
from autodirector.blender.write.stand_ins.links import serve_dependents
from autodirector.core.errors import UserError
from autodirector.ui import handlers

pytestmark = pytest.mark.divided


def marker_on(scene, frame):
    return next(marker for marker in scene.timeline_markers if marker.frame == frame)


def stale(scene):
    return [fault for fault in api.check(scene).faults if fault.kind == "stale_stand_in"]


def node_object(name, output):
    """A one-point mesh that Geometry Nodes moves by an Object Info node's output."""
    obj = sets.add(name, sets.mesh(name, [(0, 0, 0)], []))
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Eye", socket_type="NodeSocketObject")
    kinds = (
        "NodeGroupInput",
        "GeometryNodeObjectInfo",
        "GeometryNodeSetPosition",
        "NodeGroupOutput",
    )
    source, info, move, result = map(tree.nodes.new, kinds)
    tree.links.new(source.outputs[0], move.inputs[0])
    tree.links.new(info.outputs[output], move.inputs["Position"])
    tree.links.new(move.outputs[0], result.inputs[0])
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    return obj, source, info


def coordinates(obj, camera, into):
    material = bpy.data.materials.new(obj.name)
    if not material.node_tree:
        material.use_nodes = True
    obj.data.materials.append(material)
    source, user = map(material.node_tree.nodes.new, ("ShaderNodeTexCoord", into))
    material.node_tree.links.new(source.outputs["Object"], user.inputs[0])
    source.object = camera
    return source


def projector(obj, camera):
    obj.data.uv_layers.new()
    found = obj.modifiers.new("Project", "UV_PROJECT").projectors[0]
    found.object = camera
    return found


@pytest.mark.smoke
def test_constraints_drivers_and_nodes_follow_and_clear_restores_them(tmp_path, capfd):
    scene, mine = stage()
    card(mine)
    rig = bpy.data.objects["Anna"]
    constrain(rig.pose.bones[-1], "DAMPED_TRACK", mine)
    constrain(sets.add("Copy"), "COPY_LOCATION", mine)
    constrain(sets.add("Child"), "CHILD_OF", mine, set_inverse_pending=False)
    sets.add("Lamp", bpy.data.lights.new("Lamp", "SPOT"), parent=mine)
    driven, zoom = sets.add("Driven"), sets.add("Zoom")
    drive(driven, "location", 0, "TRANSFORMS", id=mine, transform_type="LOC_X")
    drive(driven, "location", 1, "SINGLE_PROP", id=mine, data_path="location.y")
    drive(driven, "location", 2, "SINGLE_PROP", id=mine, data_path="matrix_world[3][2]")
    drive(zoom, "location", 0, "SINGLE_PROP", id=mine, data_path="data.lens")
    drive(zoom, "location", 1, "SINGLE_PROP", id_type="CAMERA", id=mine.data, data_path="lens")
    node_object("Node", "Location")[2].inputs["Object"].default_value = mine
    obj, source, info = node_object("Input", "Location")
    info.id_data.links.new(source.outputs["Eye"], info.inputs["Object"])
    setattr(*modifier_object_inputs(obj.modifiers[0])[0][1:], mine)

    def assert_served(scene):
        named = bpy.data.objects
        for _ in frames(scene):
            eye = pytest.approx(place(scene.camera), abs=1e-4)
            assert all(place(named[name]) == eye for name in ("Copy", "Child", "Lamp", "Driven"))
            assert all(
                np.array(played(named[n]).data.vertices[0].co) == eye for n in ("Node", "Input")
            )
            assert place(named["Zoom"])[:2] == pytest.approx([played(scene.camera).data.lens] * 2)
            assert faces(named["Card"], scene.camera)
            bone = played(named["Anna"]).pose.bones[-1]
            seen = played(named["Anna"]).matrix_world.inverted() @ played(scene.camera).matrix_world
            assert bone.y_axis.angle(seen.translation - bone.head) < 0.01

    scene = sets.reopen(sets.save(tmp_path / "before.blend"))
    assert_served(scene)
    before = contents()
    direct(scene)
    assert_served(scene)
    assert not edited_camera_names(scene) and not stale(scene)
    scene = sets.reopen(sets.save(tmp_path / "film.blend"))
    assert_served(scene)
    api.clear(scene)
    assert_served(scene)
    assert scene.camera.name == "Mine" and contents() == before
    said = "".join(capfd.readouterr())
    assert "cycle" not in said and "Failed to add relation" not in said


def test_it_keeps_up_with_every_change_of_shot():
    scene, mine = stage()
    tree = card(mine)
    direct(scene)
    for change in (
        lambda: api.change_shot(scene, 20, size="close"),
        lambda: api.step_take(scene, 20),
        lambda: api.merge_shots(scene, 20),
        lambda: api.reshoot(scene, (5, 30)),
        lambda: setattr(scene.camera, "delta_location", (2, 1, 0)),
        lambda: api.direct(scene, seed=3),
    ):
        change()
        assert not askew_frames(scene, tree)


@pytest.mark.parametrize("remedy", ["fix", "save", "wait"])
def test_a_dragged_marker_is_reported_and_caught_up_with(remedy, tmp_path):
    scene, mine = stage()
    tree = card(mine)
    direct(scene)
    marker_on(scene, CUTS[0]).frame += 2
    assert askew_frames(scene, tree) == [CUTS[0], CUTS[0] + 1]
    (fault,) = stale(scene)
    remedies = {
        "fix": lambda: api.fix(scene, fault),
        "save": lambda: save_scene(tmp_path / "film.blend"),
        "wait": handlers._refresh_while_shown,
    }
    remedies[remedy]()
    assert not askew_frames(scene, tree) and not stale(scene)


@pytest.mark.parametrize(
    ("position", "shutter"), [("CENTER", (-0.45, 0.45)), ("START", (0, 0.9)), ("END", (-0.9, 0))]
)
@pytest.mark.parametrize("stretch", [100, 200, 50])
def test_it_does_not_jump_while_the_shutter_is_open(position, shutter, stretch):
    scene, mine = stage()
    scene.render.motion_blur_position, scene.render.frame_map_new = position, stretch
    tree = card(mine)
    direct(scene)
    for frame, camera in [(frame, scene.camera) for frame in frames(scene)]:
        for offset in shutter:
            set_time(scene, frame + offset)
            assert faces(tree, camera), (frame, offset)


@pytest.mark.smoke
@pytest.mark.parametrize("zooms", [False, True])
def test_overlays_and_backdrops_keep_their_places_on_screen(zooms):
    scene, mine = stage()
    mine.scale, mine.data.clip_start = (2, 2, 2), 0.001
    hud, backdrop = plate("HUD", mine, 0.01), plate("Backdrop", mine, 2)
    dome = sets.box("Dome", (0, 0, 0), (900, 900, 900), mine)
    mine.data.clip_end = 5000
    projector(backdrop, mine)
    if zooms:  # which Blender's UV Project does not wait for
        sets.key(mine.data, "lens", {1: 24, 48: 40})
        backdrop.modifiers.clear()

    def look():
        uvs = [each.uv[:] for each in played(backdrop).data.uv_layers[0].data]
        return np.r_[on_screen(scene, hud)[:, :2], on_screen(scene, backdrop)[:, :2], uvs]

    authored = [look() for _ in frames(scene)]
    direct(scene)
    api.change_shot(scene, 20, lens_mm=85)
    for frame in frames(scene):
        assert look() == pytest.approx(authored[frame - 1], abs=2e-3)
        data, subject = scene.camera.data, np.linalg.norm(place(scene.camera) - (0, -1, 1))
        assert data.clip_start < on_screen(scene, hud)[0, 2] < subject / 2
        assert subject < on_screen(scene, backdrop)[0, 2] < data.clip_end
        assert played(dome).matrix_world.to_scale()[:] == pytest.approx((2, 2, 2))
        assert data.clip_end > 900 * 3**0.5
    api.clear(scene)
    assert np.array([look() for _ in frames(scene)]) == pytest.approx(np.array(authored))


def test_a_lens_changed_by_hand_is_caught_up_with_on_saving(tmp_path):
    scene, mine = stage()
    hud = plate("HUD", mine, 0.5)
    scene.frame_set(1)
    authored = on_screen(scene, hud)[:, :2]
    api.direct(scene)
    scene.camera.data.lens *= 2
    save_scene(tmp_path / "film.blend")
    assert on_screen(scene, hud)[:, :2] == pytest.approx(authored, abs=1e-3)


def test_what_is_projected_on_the_set_stays_and_fog_follows():
    scene, mine = stage()
    wall, hill = (sets.box(name, (9, 9, 0), (1, 1, 1)) for name in ("Wall", "Hill"))
    painted = projector(wall, mine), coordinates(wall, mine, "ShaderNodeTexImage")
    fog = coordinates(hill, mine, "ShaderNodeVectorMath")
    hud = plate("HUD", mine, 0.5)
    sticker = coordinates(hud, mine, "ShaderNodeTexImage")
    api.direct(scene)
    assert [each.object for each in painted] == [
        mine,
        mine,
    ] and sticker.object == hud.parent != mine
    assert place(fog.object) == pytest.approx(place(scene.camera))
    api.clear(scene)
    assert fog.object == sticker.object == mine


def test_the_cameras_own_rig_is_left_alone(capfd):
    scene, mine = stage()
    mine.data.dof.focus_object = focus = sets.add("Focus", at=(0, 0, -5), parent=mine)
    rig = bpy.data.objects["Anna"]
    constrain(mine, "TRACK_TO", rig, subtarget=rig.pose.bones[0].name)
    glance = constrain(rig.pose.bones[-1], "DAMPED_TRACK", mine)
    tree = card(mine)
    path = [np.array(played(mine).matrix_world) for _ in frames(scene)]
    direct(scene)
    assert focus.parent == mine and glance.target != mine
    assert np.array([played(mine).matrix_world.copy() for _ in frames(scene)]) == pytest.approx(
        np.array(path)
    )
    assert "cycle" not in "".join(capfd.readouterr())
    constrain(scene.camera, "TRACK_TO", tree)
    api.direct(scene)
    assert tree.constraints[0].target == mine


def test_their_own_shots_keep_what_their_cameras_carry():
    scene, mine = stage()
    other = sets.own_camera("Other", 25)
    other.location.x = -5
    scene.timeline_markers.new("Mine", frame=1).camera = mine
    tree = card(mine)
    lamps = {
        c: sets.add("Lamp", bpy.data.lights.new("Lamp", "SPOT"), parent=c) for c in (mine, other)
    }
    api.direct(scene)
    assert not askew_frames(scene, tree)
    for _ in frames(scene):
        assert all(place(lamp) == pytest.approx(place(camera)) for camera, lamp in lamps.items())
    api.direct(scene, own_markers="set_aside")
    for frame in frames(scene):
        on, off = (mine, other) if frame < 25 else (other, mine)
        assert place(lamps[on]) == pytest.approx(place(scene.camera))
        assert place(lamps[off]) == pytest.approx(place(off))


def test_what_the_artist_has_since_changed_or_copied_is_theirs():
    scene, mine = stage()
    elsewhere, back, loose, deleted, tree = (card(mine) for _ in range(5))
    api.direct(scene)
    elsewhere.constraints[0].target = lamp = sets.add("Lamp")
    back.constraints[0].target, loose.constraints[0].target = mine, None
    scene.collection.objects.unlink(deleted)
    scene.collection.objects.link(copy := tree.copy())
    for step in (api.direct, api.direct, api.clear):
        step(scene)
        assert [o.constraints[0].target for o in (elsewhere, back, loose)] == [lamp, mine, None]
        assert not deleted.users
    assert copy.constraints[0].target == mine


@pytest.mark.parametrize("then", [api.clear, api.direct])
@pytest.mark.parametrize("kinds", [{"CAMERA"}, {"EMPTY"}, {"CAMERA", "EMPTY"}])
def test_deleting_our_objects_loses_no_link(kinds, then):
    scene, mine = stage()
    tree, hud, zoom = card(mine), plate("HUD", mine, 0.5), sets.add("Zoom")
    lens = drive(
        zoom, "location", 0, "SINGLE_PROP", id_type="CAMERA", id=mine.data, data_path="lens"
    )
    scene.frame_set(1)
    theirs, before, authored = set(bpy.data.objects), contents(), on_screen(scene, hud)[:, :2]
    api.direct(scene)
    bpy.data.batch_remove([obj for obj in set(bpy.data.objects) - theirs if obj.type in kinds])
    then(scene)
    assert not askew_frames(scene, tree)
    assert on_screen(scene, hud)[:, :2] == pytest.approx(authored, abs=1e-3)
    assert place(zoom)[0] == pytest.approx(played(scene.camera).data.lens)
    api.clear(scene)
    assert (tree.constraints[0].target, hud.parent, lens.id) == (mine, mine, mine.data)
    assert contents() == before


def test_they_go_on_following_when_the_artist_deletes_their_camera():
    scene, mine = stage()
    tree = card(mine)
    api.direct(scene)
    scene.collection.objects.unlink(mine)
    api.direct(scene, seed=2)
    assert not askew_frames(scene, tree)


@pytest.mark.smoke
def test_scenes_that_share_objects_each_have_them_their_own_way(tmp_path):
    scene, mine = stage()
    card(mine), plate("HUD", mine, 0.5)
    scene.copy().use_fake_user = True
    scene = sets.reopen(sets.save(tmp_path / "before.blend"))
    before = contents()
    direct(scene)
    api.reframe(scene), api.reframe(scene)
    scene = sets.reopen(sets.save(tmp_path / "film.blend"))
    assert len(bpy.data.scenes) == 3
    for each in bpy.data.scenes:
        assert not askew_frames(each, bpy.data.objects["Card"])
        corners = on_screen(each, bpy.data.objects["HUD"])[:, :2]
        assert ((corners > 0.5) & (corners < 1)).all()
    api.clear(scene)
    assert contents() == before


@pytest.mark.parametrize("kind", ["LINK_COPY", "FULL_COPY"])
def test_clearing_a_copy_of_the_scene_leaves_the_first(kind):
    scene, mine = stage()
    tree = card(mine)
    direct(scene)
    bpy.ops.scene.new(type=kind)
    copy = next(each for each in bpy.data.scenes if each != scene)
    its_tree = next(obj for obj in copy.objects if obj.name.startswith("Card"))
    assert not askew_frames(copy, its_tree)
    for step in (api.direct, api.clear):
        step(copy)
        assert not askew_frames(copy, its_tree) and not askew_frames(scene, tree)


def test_our_renders_of_a_camera_with_no_marker_are_served():
    scene, mine = stage()
    tree = card(mine)
    direct(scene)
    with looking_through(scene, replay := sets.add("Replay", mine.data.copy(), (20, 0, 2))):
        assert all(faces(tree, replay) for _ in frames(scene))
    assert not askew_frames(scene, tree) and not stale(scene)


def test_replays_come_with_a_warning():
    scene, mine = stage()
    card(mine)
    film = api.direct(scene)
    assert not any("replay" in each for each in film.warnings)
    film = replace(film, replays=film.shots[:1])
    assert "replay" in serve_dependents(scene, read_film_record(scene), film)[0]


@pytest.mark.parametrize("through_strips", [False, True])
def test_an_overlay_renders_sharp_on_both_sides_of_a_cut(through_strips, tmp_path):
    scene, mine = stage()
    hud = plate("HUD", mine, 0.5)
    for obj in scene.objects:
        obj.visible_camera = obj == hud
    render = scene.render
    render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 8, False
    render.resolution_x, render.resolution_y, render.image_settings.color_mode = 96, 54, "RGBA"
    render.use_motion_blur = render.film_transparent = True

    def coverage(shown, frame):
        shown.frame_set(frame)
        shown.render.filepath = str(tmp_path / "frame.png")
        bpy.ops.render.render(write_still=True, scene=shown.name)
        return np.array(bpy.data.images.load(shown.render.filepath).pixels)[3::4]

    authored = coverage(scene, 10)
    direct(scene, depth_of_field=False)
    if through_strips:
        build_sequence(scene, shots_on_screen(scene), asked=True)
    for frame in (CUTS[0] - 1, CUTS[0]):
        seen = coverage(sequencer_scene_of(scene) if through_strips else scene, frame)
        assert np.abs(seen - authored).sum() < 0.05 * authored.sum()


def test_a_damaged_record_is_named():
    scene, mine = stage()
    card(mine)
    api.direct(scene)
    scene[STAND_INS_KEY]["trackers"] = {"1": 7}
    with pytest.raises(UserError, match=STAND_INS_KEY):
        api.direct(scene)
    del scene[STAND_INS_KEY]
    api.clear(scene)
    assert bpy.data.objects["Card"].constraints[0].target == mine


def test_linked_dependents_are_named_in_a_warning(tmp_path):
    scene, mine = stage()
    sets.gather("Set", [mine, card(mine)])
    library = sets.save(tmp_path / "library.blend")
    scene = sets.fresh(2)
    sets.walker(to=(0, -2))
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.collections = ["Set"]
    scene.collection.children.link(wanted.collections[0])
    scene.camera = mine = bpy.data.objects["Mine"]
    local = card(mine, name="Local")
    film = api.direct(scene)
    (warning,) = [each for each in film.warnings if "library" in each]
    assert "'Card" in warning and "Local" not in warning and film.actors == ("Anna",)
    assert bpy.data.objects["Card"].constraints[0].target == mine
    assert not askew_frames(scene, local)


def test_the_reference_cards_face_the_film(tmp_path):
    reference.command("direct", reference.scene("cards"), "--out", film := tmp_path / "film.blend")
    judged = reference.run("judge_habits.py", "cards", film)
    assert judged.returncode == 0, judged.stdout + judged.stderr


@pytest.mark.once
def test_the_oldest_blender_makes_them_and_plays_them_without_the_add_on(tmp_path):
    blender, film = real_blender.find(tmp_path), str(tmp_path / "film.blend")
    paths = [str(real_blender.CHECKOUT), str(real_blender.CHECKOUT / "tests/support")]
    blender.install_extension()
    blender.python(f"""
        import sys
        sys.path += {paths}
        from camera_dependents import *
        scene, mine = stage()
        card(mine), plate("HUD", mine, 0.5)
        drive(sets.add("Zoom"), "location", 0, "SINGLE_PROP", id=mine, data_path="data.lens")
        direct(scene)
        assert not askew_frames(scene, bpy.data.objects["Card"])
        sets.save({film!r})
    """)
    playing = """
import bpy
scene, named = bpy.context.scene, bpy.data.objects
for frame in range(1, 49):
    scene.frame_set(frame)
    eye = scene.camera.matrix_world.translation
    assert (named["HUD"].parent.matrix_world.translation - eye).length < 1e-4
    assert abs(named["Zoom"].location.x - scene.camera.data.lens) < 1e-3
"""
    flags = "--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", 1
    blender.run(*flags, film, "--python-expr", playing)
