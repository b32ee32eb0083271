"""Characters and clips, on rigs and files that the tests make."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from casts import rigify_human
from clip_rigs import (
    animate,
    baked_error,
    daz,
    drift,
    duplicate,
    export,
    figure,
    generated,
    in_centimetres,
    load,
    lowest_vertex,
    mixamo,
    nameless,
    share,
    speed,
    walks_well,
    write_bvh,
)

from autodirector.animation.clip_editing import repeat_loop, slice_clip
from autodirector.animation.kinematics import world_pose
from autodirector.blender.assets.bake import bake_clip
from autodirector.blender.assets.character_loader import CharacterLoader
from autodirector.blender.fcurves import curves_of
from autodirector.core.errors import UserError
from autodirector.core.progress import finish
from autodirector.maths import quaternions
from autodirector.maths.arrays import length, runs
from autodirector.procedural.figure import source_clips

WALK_M_S = speed(generated("walk"))


@pytest.fixture
def loader(scene):
    with CharacterLoader(scene) as opened:
        yield opened


@pytest.fixture
def walk(tmp_path):
    """Three strides and a bit, so that it does not close."""
    clip = slice_clip(generated("walk", 120.0, laps=4), slice(0, 400))
    return lambda name="take", **how: write_bvh(tmp_path / f"{name}.bvh", clip, **how)


def tail_rig(scene):
    rig = bpy.data.objects.new("Snake", bpy.data.armatures.new("Snake"))
    scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for number in range(4):
        bone = rig.data.edit_bones.new(f"Coil{number}")
        bone.head, bone.tail, bone.parent = (0, number, 0), (0, number + 1, 0), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame in (1, 24):
        for bone in rig.pose.bones:
            bone.rotation_quaternion = (1, 0, 0, frame / 100)
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    rig.animation_data.action.name = "Slither"
    return rig


def test_the_figures_share_a_skeleton_and_have_their_own_clips(loader):
    figures = loader.figures()
    assert len(figures) == 6
    assert len({id(each.skeleton) for each in figures}) == 1
    clips = load(loader, [], loader.character(None))
    assert walks_well(figures[0].skeleton, clips["walk"])
    assert all(clips[name].loops and share(clips[name], name) == 1 for name in ("idle", "run"))
    assert list(load(loader, ["wave"], figures[1])) == ["wave"]


@pytest.mark.parametrize("rename", [mixamo, daz, nameless])
def test_a_humanoid_is_found_whatever_its_bones_are_called(scene, loader, walk, rename):
    character = loader.character(figure(scene, "Ann", rename))
    found = {role: character.skeleton.names[b] for role, b in character.skeleton.roles.items()}
    assert found == {
        role: rename(source_clips.FIGURE_SKELETON.names[b])
        for role, b in source_clips.FIGURE_SKELETON.roles.items()
    }
    assert walks_well(character.skeleton, load(loader, [walk(rename=rename)], character)["take"])


def test_a_generated_rigify_rig_plays_through_its_deforming_bones(scene, walk):
    rig = rigify_human()
    with CharacterLoader(scene) as loader:
        character = loader.character(rig)
        skeleton = character.skeleton
        assert all(name.startswith("DEF-") for name in skeleton.names)
        assert skeleton.names[skeleton.roles["head"]] == "DEF-spine.006"
        for leg in skeleton.legs:
            assert (skeleton.parents[leg.knee], skeleton.parents[leg.ankle]) == (leg.hip, leg.knee)
        clip = load(loader, [walk()], character)["take"]
        assert walks_well(skeleton, clip)
        warnings = []
        bake_clip(character, rig, clip, 1, warnings=warnings)
    assert "Muted constraints on 'rig'" in warnings[0]
    assert baked_error(scene, character, rig, clip) < 0.001


def test_a_bone_map_overrides_and_its_faults_are_named(scene, loader, walk):
    rig = figure(scene, "Ann", nameless)
    skeleton = loader.character(rig, {"head": nameless("Neck")}).skeleton
    assert skeleton.names[skeleton.roles["head"]] == nameless("Neck")
    with pytest.raises(UserError, match=r"'thihg.L'.*Did you mean 'thigh.L'"):
        loader.character(rig, {"thihg.L": "n1"})
    with pytest.raises(UserError, match="'Skull', but 'Ann' has no such bone"):
        loader.character(rig, {"head": "Skull", "hips": nameless("Hips")})
    # A map that names none of the character's bones may be meant for the clips.
    stray = {"head": "Skull"}
    _, (warning,) = finish(loader.clips([walk()], loader.character(rig, stray), 24, stray))
    assert "'Skull', but neither 'Ann' nor its clips have such a bone" in warning

    def misleading(name):
        return mixamo(name.translate(str.maketrans("LR", "RL")) if "Hand" in name else name)

    fixes = {f"hand.{side}": misleading(f"Hand.{side}") for side in "LR"}
    character = loader.character(None)
    clip = load(loader, [walk(rename=misleading)], character, bone_map=fixes)["take"]
    plain = load(loader, [walk("plain")], character)["plain"]
    assert np.allclose(clip.rotations, plain.rotations, atol=1e-4)


def test_a_rig_in_centimetres_under_a_scaled_object(scene, walk):
    small, metres = in_centimetres(figure(scene, "Mixamo", mixamo)), figure(scene, "Metres")
    animate(scene, small, name="In cm")
    animate(scene, metres, name="In m")
    data = np.array([bone.head_local for bone in small.data.bones])
    with CharacterLoader(scene) as loader:
        for rig in (small, metres):
            character = loader.character(rig)
            assert character.skeleton.height == pytest.approx(1.77, abs=0.05)
            copy = duplicate(scene, character)
            for clip in load(loader, ["In cm", "In m", walk()], character).values():
                assert walks_well(character.skeleton, clip)
                assert speed(clip) == pytest.approx(WALK_M_S, rel=0.06)
                bake_clip(character, copy, clip, 1)
                assert baked_error(scene, character, copy, clip) < 0.001
                assert abs(lowest_vertex(copy.children)) < 0.02
    assert small.scale[:] == pytest.approx((0.01, 0.01, 0.01))
    assert (data == [bone.head_local for bone in small.data.bones]).all()


def test_prefixes_do_not_matter_but_another_skeleton_is_refused(scene, walk, tmp_path):
    rig = figure(scene, "Ann", mixamo)
    prefixes = {"seven": "mixamorig7:", "under": "mixamorig_", "bare": ""}
    files = [walk(name, rename=lambda n, p=p: mixamo(n, p)) for name, p in prefixes.items()]
    for name, prefix in prefixes.items():
        author = figure(scene, "Author", lambda n, p=prefix: mixamo(n, p))
        animate(scene, author, name=f"{name} action").use_fake_user = True
        bpy.data.objects.remove(author)
    snake = tail_rig(scene)
    with CharacterLoader(scene) as loader:
        character = loader.character(rig)
        clips = load(loader, [*files, *(f"{name} action" for name in prefixes)], character)
        assert len(clips) == 6
        assert all(walks_well(character.skeleton, clip) for clip in clips.values())
        with pytest.raises(UserError, match=r"'Slither' is for another skeleton.*Coil1, Coil2"):
            load(loader, ["Slither"], character)
        assert list(load(loader, [], loader.character(snake))) == ["Slither"]
        with pytest.raises(UserError, match=r"'seven' is for another skeleton.*Hips"):
            load(loader, files[:1], loader.character(snake))
        (tmp_path / "cut.bvh").write_text(files[0].read_text()[:-900])
        clips, warnings = finish(loader.clips([tmp_path], character, 24))
        assert len(clips) == 3
        assert "cut.bvh" in warnings[0]
        assert "fewer frames" in warnings[0]


@pytest.mark.parametrize(("rate", "base"), [(24, 1.001), (60, 2.0)])
def test_clips_keep_their_length_and_the_scene_its_rate(scene, tmp_path, rate, base):
    second = write_bvh(tmp_path / "second.bvh", slice_clip(generated("wave", 120.0), slice(121)))
    scene.render.fps = 30
    animate(scene, figure(scene, "Ann", mixamo), "wave")
    scene = export(scene, tmp_path / "three.fbx")
    scene.render.fps, scene.render.fps_base = rate, base
    with CharacterLoader(scene) as loader:
        sources = [second, tmp_path / "three.fbx"]
        clips = load(loader, sources, loader.character(None), rate / base)
    for name, seconds in (("second", 1), ("three", 3)):
        assert len(clips[name]) - 1 == round(seconds * rate / base)
    assert (scene.render.fps, scene.render.fps_base) == (rate, pytest.approx(base))


def test_an_action_plays_from_the_right_slot_on_a_rig_of_another_name(scene):
    author, wearer = figure(scene, "Author"), figure(scene, "Wearer")
    lamp = bpy.data.objects.new("Lamp", None)
    lamp.keyframe_insert("location", frame=1)
    lamp.keyframe_insert("location", frame=500)
    both, walk = lamp.animation_data.action, animate(scene, author)
    both.name = "Two slots"
    bag = both.layers[0].strips[0].channelbag(both.slots.new("OBJECT", "Author"), ensure=True)
    for curve in curves_of(author):
        copy = bag.fcurves.new(curve.data_path, index=curve.array_index)
        for point in curve.keyframe_points:
            copy.keyframe_points.insert(*point.co)
    with CharacterLoader(scene) as loader:
        character = loader.character(wearer)
        for clip in load(loader, [walk.name, both.name], character).values():
            assert len(clip) == len(generated("walk"))
            assert walks_well(character.skeleton, clip)
            bake_clip(character, wearer, clip, 1)
            assert baked_error(scene, character, wearer, clip) < 0.001


@pytest.mark.parametrize("gait", ["walk", "run"])
@pytest.mark.parametrize("last", [None, -1])
def test_a_gait_on_the_spot_gets_its_stride_from_its_feet(loader, tmp_path, gait, last):
    true = generated(gait, 30.0)
    on_the_spot = slice_clip(replace(true, root=0 * true.root), slice(last))
    character = loader.character(None)
    clip = load(loader, [write_bvh(tmp_path / "a.bvh", on_the_spot)], character, 30.0)["a"]
    assert clip.loops
    assert len(clip) == len(true)
    assert share(clip, gait) == 1
    assert speed(clip) == pytest.approx(speed(true), rel=0.06)
    long = repeat_loop(clip, 4)
    assert drift(character.skeleton, long) < 0.03
    assert all(len(runs(down)) in (4, 5) for down in long.contacts.T)


def t_pose_first(table):
    return np.vstack([np.r_[0, 95, 0, np.zeros(table.shape[1] - 3)], table])


def bad_frames(table):
    table[100, :3] = 0
    table[200:202, 7] += 90
    table[300] = np.nan
    return table


def leaning_floor(table):
    table[:, 1] += 7 + 0.02 * table[:, 2]
    return table


@pytest.mark.parametrize(
    "how",
    [
        {"spoil": t_pose_first},
        {"spoil": bad_frames},
        {"spoil": leaning_floor},
        {"axes": np.eye(3), "scale": 39.37},
        {"axes": np.array([(0, 1.0, 0), (0, 0, 1), (1, 0, 0)]), "scale": 1.0},
    ],
    ids=["t-pose", "bad frames", "leaning floor", "z up in inches", "facing x"],
)
def test_a_spoilt_take_comes_out_as_the_clean_one(loader, walk, how):
    character = loader.character(None)
    clips = load(loader, [walk("clean"), walk("spoilt", **how)], character)
    clean, spoilt = (world_pose(character.skeleton, clip)[0] for clip in clips.values())
    assert clean.shape == spoilt.shape
    assert length(clean - spoilt).max() < 0.04
    assert not clips["clean"].loops


def test_a_take_whose_rest_pose_is_not_a_pose_still_plays(loader, tmp_path):
    true, clip = source_clips.FIGURE_SKELETON, generated("walk", 60.0, laps=2)
    folded, over = true.rest.copy(), quaternions.from_axis_angle((1, 0, 0), np.pi)
    for leg in true.legs:  # the legs rest pointing up
        bones = [leg.knee, leg.ankle, leg.toe]
        folded[bones] = folded[leg.hip] + quaternions.rotate(over, folded[bones] - folded[leg.hip])
        clip.rotations[:, leg.hip] = quaternions.multiply(clip.rotations[:, leg.hip], over)
        turned = quaternions.multiply(over, clip.rotations[:, bones])
        clip.rotations[:, bones] = quaternions.multiply(turned, over)
    path = write_bvh(tmp_path / "a.bvh", clip, skeleton=replace(true, rest=folded))
    played = load(loader, [path], loader.character(None))["a"]
    assert walks_well(true, played)
    assert speed(played) == pytest.approx(WALK_M_S, rel=0.06)


def test_jitter_above_the_new_rate_is_filtered_out(loader, tmp_path):
    idle = slice_clip(generated("idle", 120.0), slice(240))
    shake = quaternions.from_axis_angle((1, 0, 0), 0.1 * np.sin(np.arange(240) * 2 * np.pi / 3.3))
    elbow = source_clips.FIGURE_SKELETON.roles["forearm.L"]
    idle.rotations[:, elbow] = quaternions.multiply(idle.rotations[:, elbow], shake)
    clip = load(loader, [write_bvh(tmp_path / "a.bvh", idle)], loader.character(None))["a"]
    assert np.ptp(clip.rotations[2:-2, elbow], axis=0).max() < 0.03


@pytest.mark.parametrize(
    ("name", "label"),
    [*((n, n) for n in ("idle", "wave", "cheer", "strike", "fall")), ("seated", "sit")],
)
def test_labels_come_from_the_motion_and_not_the_name(loader, tmp_path, name, label):
    path = write_bvh(tmp_path / "run.bvh", generated(name, 60.0))
    assert share(load(loader, [path], loader.character(None))["run"], label) > 0.35


def test_labels_can_be_overridden(loader, walk):
    character = loader.character(None)
    given = {"take": "cheer", "tkae": "run"}
    clips, warnings = finish(loader.clips([walk()], character, 24, labels=given))
    assert share(clips[0], "cheer") == 1
    assert warnings == ["There is no clip 'tkae' to label. Did you mean 'take'?"]
    with pytest.raises(UserError, match="Did you mean 'cheer'"):
        load(loader, [walk()], character, labels={"take": "cheers"})


def test_all_bad_sources_are_named_at_once(scene, loader, tmp_path):
    (tmp_path / "empty").mkdir()
    bad = [tmp_path / name for name in ("a.bvh", "b.glb", "c.fbx", "d.blend", "e.txt")]
    for path in bad:
        path.write_text("nonsense")
    sources = [*bad, tmp_path / "gone.bvh", tmp_path / "empty", "No such action"]
    with pytest.raises(UserError) as refused:
        load(loader, sources, loader.character(None))
    assert all(str(source) in str(refused.value) for source in sources)
    with pytest.raises(UserError, match="'Rock' has no armature"):
        loader.character(bpy.data.objects.new("Rock", None))
