"""The artist's work in the sequencer scene survives a change of the edit."""

import random
from pathlib import Path

import bpy
import numpy as np
import pytest
import screens
import sets

from autodirector import api, ui
from autodirector.blender.compat import shift_strip, strip_frames, strips_in, strips_of, trim_strip
from autodirector.blender.fcurves import curves_of
from autodirector.blender.write.sequencer.scene import (
    build_sequence,
    has_own_picture,
    refresh_sequence,
    removal_warnings,
    remove_sequence,
    sequencer_scene_of,
)

RELEASED = Path(__file__).parents[3] / "releases" / "0.1.0" / "film.blend"


def pictures(screen):
    playing = [s for s in strips_of(screen, nested=True) if s.type == "SCENE" and not s.mute]
    return sorted(playing, key=lambda strip: strip_frames(strip).start)


def layout(screen):
    return [
        (s.scene_camera.name, strip_frames(s)[0], strip_frames(s)[-1]) for s in pictures(screen)
    ]


def assert_plays_the_cut(scene):
    cuts = api.cut_list(scene).cuts
    assert layout(sequencer_scene_of(scene)) == [(cut.camera, cut.start, cut.end) for cut in cuts]


def effect(screen, kind, channel, *inputs, frames=range(1, 2)):
    word = "input" if bpy.app.version >= (4, 5, 0) else "seq"
    options = {f"{word}{number}": strip for number, strip in enumerate(inputs, 1)}
    new = bpy.app.version >= (5, 0, 0)
    options |= {"length": len(frames)} if new else {"frame_end": frames.stop}
    return strips_of(screen).new_effect(kind.title(), kind, channel, frames.start, **options)


def add_modifier(strip, kind="COLOR_BALANCE"):
    """Blender 5.0 and 5.1 crash unless the strip's scene is the one in the sequencer."""
    if bpy.app.version >= (5, 0, 0):
        bpy.context.workspace.sequencer_scene = strip.id_data
    return strip.modifiers.new(kind, kind)


def fade(strip, keys):
    for frame, value in keys.items():
        strip.blend_alpha = value
        strip.keyframe_insert("blend_alpha", frame=frame)


def keys(strip):
    path = strip.path_from_id("blend_alpha")
    (curve,) = (curve for curve in curves_of(strip.id_data) if curve.data_path == path)
    return [round(point.co.x, 2) for point in curve.keyframe_points]


def assert_shows(scene, folder, expected):
    seen = [screens.tell(picture) for picture in screens.render(sequencer_scene_of(scene), folder)]
    assert [camera for camera, _ in seen] == [camera for camera, _ in expected]
    assert [time for _, time in seen] == pytest.approx([time for _, time in expected], abs=0.11)


@pytest.fixture
def clock():
    """A plays 11-16, and B 17-22."""
    scene = screens.clock()
    screen, _ = api.sequence(scene)
    return scene, screen, *pictures(screen)


@pytest.fixture(scope="module")
def directed_file(tmp_path_factory):
    scene = sets.fresh(4, fps=8)
    sets.thrown("Ball", (0, 0, 0.2), (2, 0, 5))
    assert api.direct(scene, replays=1).replays
    return sets.save(tmp_path_factory.mktemp("strips") / "directed.blend")


def test_a_scene_with_no_sequence_editor_is_built():
    """Blender 5.0 and 5.1 crashed."""
    scene = screens.clock()
    scene.sequence_editor_clear()
    assert not api.sequence()[0].sequence_editor.use_cache_raw
    assert_plays_the_cut(scene)


def test_fades_stay_with_their_ends_when_a_marker_is_dragged(clock):
    scene, screen, a, b = clock
    fade(a, {11: 0, 12: 1, 15: 1, 17: 0})
    fade(b, {17: 0, 19: 1})
    scene.timeline_markers["B"].frame = 19
    assert not refresh_sequence(scene)
    assert layout(screen) == [("A", 11, 18), ("B", 19, 22)]
    assert (keys(a), keys(b)) == ([11, 12, 17, 19], [19, 21])


def test_strips_that_were_moved_show_the_right_frames(clock, tmp_path):
    scene, *_ = clock
    shots, expected = screens.tangled()
    build_sequence(scene, shots)
    assert_shows(scene, tmp_path / "tangled", expected)
    scene.frame_start, scene.frame_end = 13, 27
    refresh_sequence(scene)
    assert_shows(scene, tmp_path / "longer", [("AB"[n >= 17], n) for n in range(13, 28)])


def test_a_dissolve_a_meta_and_credits_follow_the_cut(clock):
    scene, screen, a, b = clock
    b.channel, b.name = 2, "Mine"
    trim_strip(a, range(11, 19))
    cross = effect(screen, "CROSS", 3, a, b)
    meta = strips_of(screen).new_meta("Meta", 5, 11)
    a.move_to_meta(meta)
    trim_strip(meta, range(11, 23))
    credits_ = effect(screen, "TEXT", 1, frames=range(23, 28))
    fade(credits_, {23: 0, 25: 1})
    screen.frame_end, meta_channel = 27, meta.channel
    scene.timeline_markers["B"].frame, scene.frame_end = 14, 25
    assert not refresh_sequence(scene)
    assert layout(screen) == [("A", 11, 15), ("B", 14, 25)]
    assert (strip_frames(cross), strip_frames(meta)) == (range(14, 16), range(11, 26))
    assert set(strips_in(meta)) == {a, b, cross}
    assert [s.channel for s in (a, b, cross, meta, credits_)] == [1, 2, 3, meta_channel, 1]
    assert (strip_frames(credits_), keys(credits_), screen.frame_end) == (
        range(26, 31),
        [26, 28],
        30,
    )
    assert (b.name, cross.mute) == ("Mine", False)


def test_an_edited_strip_is_set_aside_while_its_shot_is_gone(clock):
    scene, screen, _, b = clock
    add_modifier(b)
    glow = effect(screen, "GLOW", 2, b)
    scene.frame_end = 15
    warnings = " ".join(refresh_sequence(scene))
    assert all(f"'{name}'" in warnings for name in ("B", "Glow", screen.name))
    assert b.mute and glow.mute and 2 < b.channel < glow.channel
    assert layout(screen) == [("A", 11, 15)]
    assert not refresh_sequence(scene)
    scene.frame_end = 22
    refresh_sequence(scene)
    assert [(s.channel, s.mute) for s in (b, glow)] == [(1, False), (2, False)]
    assert pictures(screen)[1] == b


def test_a_chosen_camera_a_slip_and_a_deletion_are_kept(clock):
    scene, screen, a, b = clock
    strips_of(screen).remove(b)
    a.scene_camera = bpy.data.objects["C"]
    shift_strip(a, 2)
    assert has_own_picture(screen)
    refresh_sequence(scene)
    assert layout(screen) == [("C", 13, 18)]
    api.sequence(scene)
    assert layout(screen) == [("C", 13, 18), ("B", 17, 22)]


def test_both_halves_of_a_split_strip_follow(clock):
    scene, screen, _, b = clock
    b.split(20, "SOFT")
    fade(b, {17: 0, 18: 1})
    scene.timeline_markers["B"].frame, scene.frame_end = 15, 24
    scene.timeline_markers["B"].camera = bpy.data.objects["C"]
    refresh_sequence(scene)
    assert layout(screen) == [("A", 11, 14), ("C", 15, 19), ("C", 20, 24)]
    assert (b.name, keys(b)) == ("C", [15, 16])


def test_settings_follow_the_story_unless_the_artist_changed_them(clock):
    scene, screen, *_ = clock
    assert not has_own_picture(screen)
    screen.render.resolution_y, screen.view_settings.exposure, screen.frame_end = 90, 1, 20
    scene.render.resolution_x, scene.render.resolution_y, scene.render.fps = 300, 70, 30
    scene.view_settings.gamma, scene.frame_end = 2, 25
    for _ in range(2):
        refresh_sequence(scene)
        render, view = screen.render, screen.view_settings
        assert (render.resolution_x, render.resolution_y, render.fps) == (300, 90, 30)
        assert (view.exposure, view.gamma, screen.frame_end) == (1, 2, 20)
    assert has_own_picture(screen)


def test_removing_the_sequence_keeps_only_the_edited_strips(clock):
    scene, screen, a, _ = clock
    assert not removal_warnings(scene)
    a.transform.scale_x = 2
    assert screen.name in removal_warnings(scene)[0]
    remove_sequence(scene)
    assert [(s, s.mute) for s in strips_of(screen)] == [(a, True)]
    assert not list(a.keys())


def test_export_and_blenders_own_save_and_render_bring_strips_up_to_date(clock, tmp_path):
    scene, screen, *_ = clock
    marker = scene.timeline_markers["B"]
    marker.frame = 13
    api.export(scene, tmp_path / "cuts.csv")
    assert layout(screen)[1] == ("B", 13, 22)
    ui.register()
    try:
        marker.frame = 15
        sets.save(tmp_path / "saved.blend")
        assert layout(screen)[1] == ("B", 15, 22)
        marker.frame = 20
        assert_shows(scene, tmp_path, [("AB"[n >= 20], n) for n in range(11, 23)])
    finally:
        ui.unregister()


def test_strips_of_the_first_release_keep_their_edits():
    sets.reopen(RELEASED)
    scene = bpy.data.scenes["Scene"]
    screen = sequencer_scene_of(scene)
    assert not has_own_picture(screen) and not removal_warnings(scene)
    first = pictures(screen)[0]
    add_modifier(first)
    first.name, screen.view_settings.exposure = "Opening", 1
    screen.frame_end = end = screen.frame_end + 10
    shot = api.shots(scene)[0]
    api.reshoot(scene, (shot.start, shot.end))
    assert_plays_the_cut(scene)
    assert pictures(screen)[0] == first
    assert (first.name, len(first.modifiers)) == ("Opening", 1)
    assert (screen.frame_end, screen.view_settings.exposure) == (end, 1)


def random_edit(rng, strip):
    """Changes one property from Blender's own list. Returns its path from the strip."""
    timing = (
        "frame_",
        "content_",
        "animation_",
        "left_",
        "right_",
        "duration",
        "select",
        "channel",
    )
    # Interface state, and what decides which strip plays the shot.
    left_out = (*timing, "show_expanded", "is_active", "use_proxy", "mute", "view_layer")
    while True:
        part = rng.choice(["", "", "transform", "crop", "modifier"])
        if part == "modifier":
            kind = rng.choice(["COLOR_BALANCE", "BRIGHT_CONTRAST", "WHITE_BALANCE", "TONEMAP"])
            part = f'modifiers["{add_modifier(strip, kind).name}"]'
        owner = strip.path_resolve(part) if part else strip
        prop = rng.choice(
            [
                prop
                for prop in owner.bl_rna.properties
                if not (prop.is_readonly or prop.identifier.startswith(left_out))
                if prop.type not in ("POINTER", "COLLECTION") and not getattr(prop, "is_array", 0)
                if prop.identifier != "name" or not part
            ]
        )
        was = getattr(owner, prop.identifier)
        if prop.type == "ENUM":
            value = rng.choice([item.identifier for item in prop.enum_items] or [was])
        elif prop.type == "STRING":
            value = f"Mine {rng.random():.4f}"
        else:
            value = not was if prop.type == "BOOLEAN" else type(was)(was + rng.choice((-1, 2)) / 2)
        setattr(owner, prop.identifier, value)
        if getattr(owner, prop.identifier) != was:
            return f"{part}.{prop.identifier}".lstrip(".")


@pytest.mark.parametrize("seed", range(3))
def test_no_random_edit_of_a_strip_is_lost(directed_file, seed):
    scene, rng = sets.reopen(directed_file), random.Random(seed)
    screen = sequencer_scene_of(scene)
    edited = [(strip, random_edit(rng, strip)) for strip in list(strips_of(screen))]
    edits = [(strip.as_pointer(), path, strip.path_resolve(path)) for strip, path in edited]
    shot = rng.choice(api.shots(scene))
    for change in (
        lambda: api.reshoot(scene, (shot.start, shot.end)),
        lambda: api.direct(scene, replays=1, seed=seed + 2),
        lambda: api.direct(scene),
        lambda: api.clear(scene),
    ):
        change()
        strips = {strip.as_pointer(): strip for strip in strips_of(screen)}
        assert [(at, path, strips[at].path_resolve(path)) for at, path, _ in edits] == edits
        if sequencer_scene_of(scene):
            assert_plays_the_cut(scene)


@pytest.mark.parametrize("seed", range(3))
def test_every_random_edit_is_noticed(seed):
    scene, rng = screens.clock(), random.Random(seed)
    for _ in range(15):
        build_sequence(scene, [screens.shot("A", 11, 14, speed=0.5)])
        screen = sequencer_scene_of(scene)
        path = random_edit(rng, rng.choice(list(strips_of(screen))))
        remove_sequence(scene)
        assert screen in list(bpy.data.scenes) and len(strips_of(screen)) == 2, path


@pytest.mark.parametrize("seed", range(3))
def test_any_edit_can_follow_any_other(seed):
    scene, rng = screens.clock(), random.Random(seed)
    for _ in range(25):
        spans = [sorted(rng.choices(range(11, 23), k=2)) for _ in range(rng.randint(1, 6))]
        shots = [
            screens.shot(rng.choice("ABC"), *span, speed=rng.choice((1, 1, 0.5, 2)))
            for span in spans
        ]
        build_sequence(scene, shots)
        screen, ends = sequencer_scene_of(scene), 11 + np.cumsum([shot.length for shot in shots])
        expected = [(s.camera.name, n - s.length, n - 1) for s, n in zip(shots, ends, strict=True)]
        assert layout(screen) == expected
        playing = [strip for strip in strips_of(screen) if not strip.mute]
        assert {(s.type, s.channel) for s in playing} <= {("SCENE", 1), ("SPEED", 2)}
        assert screen.frame_end == ends[-1] - 1
        rng.choice(pictures(screen)).color_saturation = 0.5
        rng.choice(pictures(screen)).name = "Mine"
