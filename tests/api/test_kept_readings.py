"""A kept reading is the same as a fresh one, whatever is done to the scene in between."""

import re
from pathlib import Path

import bpy
import pytest
from kept_scene import build, plain, run

import autodirector
from autodirector import api
from autodirector.api import kept_readings, scene_reading, staleness
from autodirector.api.director_input import read_director_input
from autodirector.blender.read.camera_recording import WatchedCamera
from autodirector.core.progress import finish
from autodirector.model.settings import SETTING_FIELDS, Settings

PICTURE = "write_image(folder / 'a.png', (1, 0, 0)); image = data.images.load(f'{folder}/a.png'); "
TEXTURED = PICTURE + "texture(paint, 'ShaderNodeTexImage', image)"
SKY = PICTURE + "texture(scene.world, 'ShaderNodeTexEnvironment', image)"
REPAINT = "write_image(folder / 'a.png', (0, 0, 1))"
VOICE = (
    "scene.frame_end = 24; write_voice(folder / 'a.wav', True); "
    "talkers.strips_in(scene.sequence_editor_create()).new_sound('Line', f'{folder}/a.wav', 1, 1)"
)
NLA = (
    "moves = mover.animation_data; moves.nla_tracks.new().strips.new('Go', 1, moves.action); "
    "moves.action = None"
)
LINKED = "write_library(folder / 'a.blend', 1); link_library(folder / 'a.blend')"
DRAWING = "changing.drawing('Ink', {1: [(0, 0, 0), (1, 0, 1), (2, 0, 0)]})"
FIRST_KEY, LAYER = "curve(mover).keyframe_points[0]", "scene.view_layers[0].layer_collection"
LOCKED = "api.direct(); api.lock_shot(None, 1)"

# Each is an edit that changes what is read, after anything that it needs first.
EDITS = {
    "key": "curve(mover).keyframe_points[1].co.y += 1",
    "keys in bulk": "stretch(curve(mover).keyframe_points)",
    "handle": f"{FIRST_KEY}.handle_right_type = 'FREE'; {FIRST_KEY}.handle_right.y += 2",
    "interpolation": f"{FIRST_KEY}.interpolation = 'LINEAR'",
    "easing": (f"{FIRST_KEY}.interpolation = 'BACK'", f"{FIRST_KEY}.easing = 'EASE_IN'"),
    "overshoot": (f"{FIRST_KEY}.interpolation = 'BACK'", f"{FIRST_KEY}.back = 4"),
    "muted curve": "curve(mover).mute = True",
    "value under a muted curve": ("curve(mover).mute = True", "mover.location.x = 2"),
    "noise": (
        "curve(mover).modifiers.new('NOISE'); curve(mover).id_data.update_tag()",
        "curve(mover).modifiers[0].phase = 9",
    ),
    "NLA": (NLA, "mover.animation_data.nla_tracks[0].strips[0].use_reverse = True"),
    "constraint": (
        "box.constraints.new('COPY_LOCATION').target = mover",
        "box.constraints[0].influence = 0.5",
    ),
    "bone's constraint": (
        "rig.pose.bones[1].constraints.new('DAMPED_TRACK').target = mover",
        "rig.pose.bones[1].constraints[0].target = wall",
    ),
    "target outside the scene": (
        "box.constraints.new('COPY_LOCATION').target = data.objects.new('Aim', None)",
        "aim.location.x = 4",
    ),
    "parent": "box.parent = mover",
    "driver": ("drive(box, 'frame')", "box.animation_data.drivers[0].driver.expression = '2'"),
    "driver in Python": ("drive(box, 'frame ** 2')", "drive(box, 'frame ** 0.5')"),
    "driving property": (
        "wall['a'] = 1.0; wall.update_tag(); drive(box, 'var * frame', wall, '[\"a\"]')",
        "wall['a'] = 2.0",
    ),
    "scene's property": (
        "scene['a'] = 1.0; drive(box, 'var * frame', scene, '[\"a\"]')",
        "scene['a'] = 2.0",
    ),
    "bone's property": (
        "rig.pose.bones[0]['a'] = 1.0; rig.update_tag(); "
        "drive(box, 'var * frame', rig, 'pose.bones[0][\"a\"]')",
        "rig.pose.bones[0]['a'] = 2.0",
    ),
    "marking property": "key(mover, '[\"jump\"]', 0.0, 1.0)",
    "unkeyed pose": "rig.pose.bones['High'].scale.x = 2",
    "rest bone": "activate(rig, 'EDIT'); rig.data.edit_bones[1].tail.x = 1; activate(rig, 'POSE')",
    "rest position": "rig.data.pose_position = 'REST'",
    "weights": "skin.vertex_groups['High'].remove([1]); skin.vertex_groups[0].add([1], 1, 'ADD')",
    "vertices in bulk": "stretch(wall.data.vertices)",
    "Edit Mode": (
        "activate(wall, 'EDIT')",
        "next(iter(bmesh.from_edit_mesh(wall.data).verts)).co.z += 1",
    ),
    "shape key": "blob.data.shape_keys.key_blocks[1].value = 1",
    "shape key's points": "stretch(blob.data.shape_keys.key_blocks[1].data)",
    "pinned shape key": ("blob.show_only_shape_key = True", "blob.active_shape_key_index = 1"),
    "curve": "pipe.data.splines[0].points[1].co.x = 3",
    "curve in 3D": "pipe.data.dimensions = '3D'",
    "text": "sign.data.body = 'B'",
    "lattice": "cage.data.points[0].co_deform.z -= 1",
    "drawing": (DRAWING, "ink.data.layers[0].frames[0].drawing.strokes[0].points[0].radius = 1"),
    "metaball": (
        "add('Drop', data.metaballs.new('Drop')).data.elements.new()",
        "drop.data.elements[0].radius = 1",
    ),
    "hair": (
        "wall.modifiers.new('Hair', 'PARTICLE_SYSTEM'); hair = data.particles[0]; hair.count = 5; "
        "hair.type, hair.render_type, hair.instance_object = 'HAIR', 'OBJECT', box",
        "wall.particle_systems[0].seed = 3",
    ),
    "displacing texture": (
        "wall.modifiers.new('Rough', 'DISPLACE').texture = data.textures.new('Rough', 'CLOUDS')",
        "data.textures[0].noise_scale = 0.7",
    ),
    "sculpt": (
        "activate(wall); wall.modifiers.new('Fine', 'MULTIRES'); "
        "ops.object.multires_subdivide(modifier='Fine')",
        "ops.object.multires_subdivide(modifier='Fine', mode='LINEAR')",
    ),
    "modifier": ("wall.modifiers.new('Row', 'ARRAY')", "wall.modifiers[0].count = 3"),
    "binding": (
        "bind(wall, box); stretch(box.data.vertices); box.data.update()",
        "bind(wall, box)",
    ),
    "node input": ("stretch(wall.data.vertices)", "set_node_input(copy, wall)"),
    "second tree's input": (
        "more = wall.modifiers.new('Nodes', 'NODES').node_group = data.node_groups[0].copy(); "
        "face = more.interface; face.remove(face.items_tree['Object']); "
        "face.new_socket('Other', socket_type='NodeSocketObject'); "
        "more.links.new(more.nodes[0].outputs[0], more.nodes[1].inputs[0])",
        "set_node_input(wall, blob)",
    ),
    "node value": "data.node_groups[0].nodes['Move'].inputs['Translation'].default_value.z = 2",
    "node link": "data.node_groups[0].links.remove(data.node_groups[0].links[1])",
    "material": "shader.inputs[0].default_value[0] = 0.1",
    "colour ramp": (
        "ramp = paint.node_tree.nodes.new('ShaderNodeValToRGB'); ramp.name = 'Ramp'; "
        "paint.node_tree.links.new(ramp.outputs[0], shader.inputs[0])",
        "paint.node_tree.nodes['Ramp'].color_ramp.elements[0].color[0] = 1",
    ),
    "material slot": "mover.data.materials[0] = None",
    "image on disk": (TEXTURED, REPAINT + "; data.images[0].reload()"),
    "image reloaded late": (
        TEXTURED + "; image.pixels[0]",
        REPAINT + "; api.analyse(); data.images[0].reload()",
    ),
    "painted image": (TEXTURED, "data.images[0].pixels[1] = 1"),
    "painted again": (TEXTURED + "; image.pixels[1] = 1", "data.images[0].pixels[2] = 1"),
    "sky reloaded late": (SKY + "; image.pixels[0]; " + REPAINT, "data.images[0].reload()"),
    "light": "lamp.data.energy = 3",
    "world": "scene.world.node_tree.nodes['Background'].inputs[1].default_value = 9",
    "exposure": "scene.view_settings.exposure = 1",
    "hidden in the render": "wall.hide_render = True",
    "hidden from cameras": "wall.visible_camera = False",
    "disabled in the viewport": ("wall.hide_viewport = True", "wall.location.x = 1"),
    "collection hidden": "data.collections['Props'].hide_render = True",
    "collection excluded": f"{LAYER}.children[0].exclude = True",
    "holdout": f"{LAYER}.children[0].holdout = True",
    "view layer": (f"{LAYER}.children[0].exclude = True", "scene.view_layers.new('More')"),
    "instance": (
        "one = add('One'); one.instance_type = 'COLLECTION'; "
        "one.instance_collection = data.collections['Props']",
        "data.collections['Props'].instance_offset.x = 1",
    ),
    "background scene": (
        "scene.background_set = data.scenes.new('Far'); "
        "cube('Hill', collection=scene.background_set.collection)",
        "hill.location.x = 9",
    ),
    "renamed": "mover.name = 'Runner'",
    "deleted": "data.objects.remove(wall)",
    "added": "cube('New')",
    "undo": ("ops.ed.undo_push(); wall.location.x = 2; ops.ed.undo_push()", "ops.ed.undo()"),
    "redo": (
        "ops.ed.undo_push(); wall.location.x = 2; ops.ed.undo_push(); ops.ed.undo()",
        "ops.ed.redo()",
    ),
    "another file": ("wall.location.x = 2", "ops.wm.revert_mainfile()"),
    "library": (LINKED + "; write_library(folder / 'a.blend', 2)", "data.libraries[0].reload()"),
    "sound on disk": (VOICE, "write_voice(folder / 'a.wav', False)"),
    "strip": (VOICE, "strips[0].mute = True"),
    "gravity": ("rigid(box)", "scene.gravity.z = -3"),
    "rigid body": ("rigid(box)", "box.rigid_body.linear_damping = 0.9"),
    "baked": ("rigid(box)", "bake()"),
    "bodies baked again": ("rigid(box); bake(); box.rigid_body.linear_damping = 0.9", "bake()"),
    "cloth baked again": ("cloth(box); bake(); scene.gravity.x = 5", "bake()"),
    "frame range": "scene.frame_start = 3",
    "frame rate": "scene.render.fps_base = 1.001",
    "Time Stretching": "scene.render.frame_map_new = 200",
    "resolution": "scene.render.resolution_x = 1000",
    "units": "scene.unit_settings.scale_length = 0.5",
    "marker": "scene.timeline_markers.new('Mover jumps', frame=5)",
    "own camera": "own.location.x = 3",
    "own camera's marker": "scene.timeline_markers.new('Cut', frame=5).camera = own",
    "carried by the camera": "wall.parent = own",
    "locked shot": ("api.direct()", "api.lock_shot(None, 1)"),
    "locked shot's key": (LOCKED, "stretch(curve(scene.camera).keyframe_points)"),
}
# Likewise, in scenes of which no reading is kept.
UNSEEN_EDITS = {
    "driver's function": (
        "bpy.app.driver_namespace['lift'] = lambda f: f; drive(box, 'lift(frame)')",
        "bpy.app.driver_namespace['lift'] = lambda f: -f",
    ),
    "frame handler": (
        "space = bpy.app.driver_namespace; space['rate'] = 1; "
        "bpy.app.handlers.frame_change_pre.append(lambda now, _: "
        "setattr(mover, 'delta_location', (0, 0, (now.frame_current - 1) * space['rate'])))",
        "bpy.app.driver_namespace['rate'] = 2",
    ),
    "unbaked cloth": ("cloth(box)", "box.modifiers[0].settings.time_scale = 2"),
    "Alembic": (
        "write_alembic(folder / 'a.abc', 1); ops.wm.alembic_import(filepath=f'{folder}/a.abc', "
        "as_background_job=False); write_alembic(folder / 'b.abc', 2)",
        "data.cache_files[0].filepath = f'{folder}/b.abc'",
    ),
}
HARMLESS = {
    "nothing": "",
    "playhead": "scene.frame_set(7)",
    "selection": "activate(rig, 'POSE'); ops.pose.select_all(action='INVERT'); activate(wall)",
    "selected keys and nodes": f"{FIRST_KEY}.select_control_point ^= True; "
    "paint.node_tree.nodes[0].select ^= True; paint.node_tree.nodes[0].location.x += 9",
    "selected vertices": "wall.data.vertices[0].select ^= True",
    "pose that keys override": "mover.location.x = 9",
    "saving": "ops.wm.save_as_mainfile(filepath=f'{folder}/saved.blend')",
    "undone": "ops.ed.undo_push(); wall.location.x = 2; ops.ed.undo_push(); ops.ed.undo()",
    "directing": "api.direct(seed=4, event_markers=True, replays=1)",
    "clearing": ("api.direct()", "api.clear()"),
    "directing with a billboard": (
        "sign.constraints.new('TRACK_TO').target = own; wall.parent = own",
        "api.direct()",
    ),
    "directing rigid bodies": ("rigid(box)", "api.direct(); scene.frame_set(9)"),
    "directing a baked scene": ("rigid(box); cloth(wall); bake()", "api.direct()"),
    "directing with sound and images": (f"{VOICE}; {TEXTURED}; {SKY}", "api.direct()"),
    "locking a shot": ("api.direct()", "api.lock_shot(None, 1)"),
    "checking": ("api.direct()", "api.check()"),
    "redoing a shot": ("api.direct()", "api.reshoot(None, (1, 16))"),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    bpy.ops.wm.read_homefile(use_empty=True)
    build(bpy.context.scene)
    path = str(tmp_path_factory.mktemp("kept") / "scene.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    return path


@pytest.fixture
def scene(file):
    bpy.ops.wm.open_mainfile(filepath=file, use_scripts=True)
    return bpy.context.scene


def read(**settings):
    return finish(read_director_input(bpy.context.scene, None, settings, "Settings"))


def fresh(work):
    """What it gives when nothing is kept, or looked for."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (scene_reading, staleness):
            patch.setattr(module, "can_fingerprint", lambda: False)
        return work()


def contents(reading):
    return plain({"sample": reading.sample, "world": reading.world, "kept": reading.kept})


def is_kept(before, after):
    return before.sample.items is after.sample.items


def steps(case):
    return case if isinstance(case, tuple) else ("", case)


@pytest.mark.divided
@pytest.mark.parametrize("name", EDITS | UNSEEN_EDITS)
def test_a_reading_after_an_edit_is_as_a_fresh_one(scene, tmp_path, name):
    first, edit = steps((EDITS | UNSEEN_EDITS)[name])
    run(first, tmp_path)
    before = read()
    assert is_kept(before, read()) == (name in EDITS)
    run(edit, tmp_path)
    after = contents(read())
    assert after == contents(fresh(read))
    assert after != contents(before)


@pytest.mark.divided
@pytest.mark.parametrize("name", HARMLESS)
def test_what_changes_nothing_keeps_the_reading(scene, tmp_path, name):
    first, edit = steps(HARMLESS[name])
    run(first, tmp_path)
    before = read()
    run(edit, tmp_path)
    after = read(seed=3, pace=0.9)
    assert is_kept(before, after)
    assert after.world is before.world
    assert contents(after) == contents(fresh(read))


def test_settings_keep_the_sample_and_change_the_model(scene):
    before = read()
    for settings in (
        {"subjects": ["Mover"]},
        {"actors": ["Wall"]},
        {"ignore": ["Mover"]},
        {"weights": {"Mover": 3}},
        {"see_through": ["Wall"]},
        {"keep_out": ["Wall"]},
        {"zones": ["Wall"]},
        {"hide": ["Mover@1-8"]},
    ):
        after = read(**settings)
        assert is_kept(before, after)
        assert contents(after) == contents(fresh(lambda: read(**settings))), settings  # noqa: B023
        assert contents(after) != contents(before := read()), settings


def test_the_model_is_kept_under_every_setting_that_finding_actors_reads():
    folder = Path(autodirector.__file__).parent / "director" / "actors"
    text = "".join(file.read_text() for file in folder.rglob("*.py"))
    used = set(re.findall(r"settings\.(\w+)", text)) & SETTING_FIELDS.keys()
    assert used - {"hide"} == set(scene_reading.CASTING_SETTINGS)  # its names are only checked


@pytest.mark.wheel("5.2")
@pytest.mark.parametrize("edit", ["", EDITS["key"]], ids=["none", "key"])
def test_films_are_as_fresh_ones_and_leave_the_reading_as_it_was(scene, tmp_path, edit):
    def films():
        ways = {"seed": 2}, {"preset": "action"}, {"live": True}, {"one_take": True}
        made = []
        for way in ways:
            made += [plain(api.direct(**{"one_take": False} | way)), plain(api.check())]
            api.clear()
        return made

    scene.frame_end = 30
    api.direct()
    api.clear()
    run(edit, tmp_path)
    held = contents(before := read())
    kept = films()
    assert is_kept(before, read())
    assert contents(before) == held
    assert kept == fresh(films)


def test_cameras_are_recorded_apart_as_they_are_with_the_scene(scene, tmp_path):
    run("key(own, 'location', (0, 0, 0), (1, 2, 3)); key(own.data, 'lens', 20, 60)", tmp_path)
    run("add('Riding', own.data).parent = mover; own.hide_viewport = True", tmp_path)
    scene.render.frame_map_new = 150
    cameras = [scene.objects[name] for name in ("Own", "Riding", *["Own"] * 9)]
    watches = [WatchedCamera(each, range(n, n + 3), "") for n, each in enumerate(cameras, 1)]

    def watched():
        records = finish(scene_reading.read_scene(scene, Settings(), watches)).watched
        return plain([(each.name, each.frames, each.poses, each.half_views) for each in records])

    assert watched() == fresh(watched)


def test_a_cancelled_reading_is_not_kept(scene):
    work = read_director_input(scene, None, {}, "Settings")
    next(step for step in work if step.doing == "Reading the animation" and step.done > 0.3)
    work.close()
    assert contents(read()) == contents(fresh(read))


def test_a_crowd_is_checked_again_only_after_an_edit(scene, tmp_path):
    def checked():
        doing = set()
        faults = finish(staleness.stale_crowds(scene), lambda step: doing.add(step.doing))
        return faults, "Reading the animation" in doing

    run("ops.mesh.primitive_plane_add(size=30); bpy.context.object.name = 'Ground'", tmp_path)
    group = {"name": "Few", "count": 3, "ground": ["Ground"], "behaviour": "stand"}
    api.populate(scene, {"kind": "crowd", "version": 1, "group": [group]})
    assert checked() == ([], True)
    api.direct()
    assert checked() == ([], False)
    scene.objects["Ground"].location.z = -2
    faults, stepped = checked()
    assert faults
    assert stepped
    assert checked() == (faults, False)
    assert fresh(checked) == (faults, True)
    api.populate(scene, {"kind": "crowd", "version": 1, "group": [group]})
    assert checked() == ([], True)


def test_loading_a_file_and_unregistering_free_what_is_kept(scene, file):
    read()
    assert kept_readings._results
    bpy.ops.wm.open_mainfile(filepath=file)
    assert not kept_readings._results
    autodirector.register()
    try:
        before = read()
        bpy.context.scene.autodirector.pace = 0.9
        assert is_kept(before, read())
    finally:
        autodirector.unregister()
    assert not kept_readings._results
    assert kept_readings._forget not in bpy.app.handlers.load_pre
