"""Notes on one shot, against Blender's own projection."""

import json
import math
from functools import cache

import bpy
import numpy as np
import pytest
import sets
from cues import Stand, Walk
from filming import each_frame, on_screen
from mathutils import Vector
from plans import at, heading, place, plan, realise, tilt, view

import autodirector
from autodirector import api, cli
from autodirector.blender.records.camera_edits import camera_fingerprint

LAST, MIDDLE = 25, 13
ANNA = {"subjects": "Anna", "size": "medium"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Anna faces -Y, so her left is +X. Ben stands before her, and faces her."""
    sets.fresh(LAST / 24)
    sets.person("Anna", [Stand(2)])
    sets.person("Ben", [Stand(2)], (0, -1.5), (0, 0))
    return sets.save(tmp_path_factory.mktemp("notes") / "pair.blend")


@pytest.fixture
def pair(saved):
    return sets.reopen(saved)


@pytest.fixture(scope="module")
def saved_edit(tmp_path_factory):
    api.direct(sets.conversation(9), pace=0.8)
    return sets.save(tmp_path_factory.mktemp("notes") / "edit.blend")


@pytest.fixture
def edit(saved_edit):
    return sets.reopen(saved_edit)


def eyes(name):
    """Midway between the chin and the crown, of the skin that only the head moves."""
    rig = bpy.data.objects[name]
    return rig.matrix_world @ rig.pose.bones["Head"].matrix @ middle_of_head(name)


@cache
def middle_of_head(name):
    rig = bpy.data.objects[name]
    (skin,) = (obj for obj in rig.children if obj.type == "MESH")
    group = skin.vertex_groups["Head"].index
    own = np.array(
        [
            v.co
            for v in skin.data.vertices
            if any(g.group == group and g.weight > 0.99 for g in v.groups)
        ]
    )
    return rig.data.bones["Head"].matrix_local.inverted() @ Vector(own.min(0) + own.max(0)).lerp(
        Vector(), 0.5
    )


def seen_at(name, frame):
    at(frame)
    return np.array(on_screen(bpy.context.scene, eyes(name))[:2])


def places(shot, name):
    scene = bpy.context.scene
    return each_frame(scene, shot, lambda: on_screen(scene, eyes(name))[:2])


def roll(frame):
    """Degrees by which a level line across the view rises to the right in the picture."""
    scene, ahead = bpy.context.scene, place(frame) + 5 * view(frame)
    across = view(frame).cross(Vector((0, 0, 1)))
    rise = on_screen(scene, ahead + across) - on_screen(scene, ahead - across)
    render = scene.render
    return math.degrees(math.atan2(rise.y * render.resolution_y, rise.x * render.resolution_x))


def note_faults(scene):
    return [fault for fault in api.check(scene).faults if fault.kind == "unmet_note"]


def fingerprints(scene):
    return {s.camera: camera_fingerprint(scene.objects[s.camera]) for s in api.shots(scene)}


@pytest.mark.parametrize(
    "more",
    [
        {"screen": [0.2, 0.55]},
        {"screen": [0.8, 0.7], "roll": 20, "angle": "high", "lens_mm": 24},
        {"screen": [0.5, 0.3], "roll": -45, "move": "orbit_left", "amount": 20},
        {"screen": [0.25, 0.6], "subjects": ["Anna", "Ben"], "size": "full"},
        {"screen": [0.3, 0.6], "over": "Ben"},
    ],
)
def test_the_subject_is_at_its_place_and_the_horizon_at_its_roll(pair, more):
    film = realise(ANNA | more)
    assert film.warnings == ()
    assert np.abs(places(film.shots[0], "Anna") - more["screen"]).max() < 0.06
    assert seen_at("Anna", MIDDLE) == pytest.approx(more["screen"], abs=0.025)
    assert film.shots[0].screen == pytest.approx(more["screen"], abs=0.015)
    assert [roll(f) for f in (1, MIDDLE, LAST)] == pytest.approx([more.get("roll", 0)] * 3, abs=0.1)
    assert not note_faults(pair)


def test_one_who_walks_is_kept_at_the_place():
    sets.fresh(3)
    sets.person("Anna", [Walk([(5, 0)])])
    (shot,) = realise({"subjects": "Anna", "size": "full", "screen": [0.3, 0.8]}).shots
    assert np.abs(places(shot, "Anna") - (0.3, 0.8)).max() < 0.08


@pytest.mark.parametrize(("side", "sign"), [("left", 1), ("right", -1)])
def test_a_side_is_the_subjects_own_or_names_the_shoulder(pair, side, sign):
    for direction in ({}, {"direction": "profile"}, {"direction": 30}):
        assert realise(ANNA | {"side": side} | direction).warnings == ()
        assert place(MIDDLE).x * sign > 0.1
    assert realise(ANNA | {"over": "Ben", "side": side}).warnings == ()
    # Ben faces +Y, so his left is -X. Seen past his left shoulder, he is to the right of Anna.
    assert place(MIDDLE).x * sign < 0 and place(MIDDLE).y < -1.5
    assert (seen_at("Ben", MIDDLE) - seen_at("Anna", MIDDLE))[0] * sign > 0.1


def travelled(move, frame):
    """Metres or degrees since the first frame, in the move's own direction."""
    kind, way = move.split("_")
    sign, step = -1 if way in ("out", "left", "down") else 1, place(frame) - place(1)
    right, anna = view(MIDDLE).cross(Vector((0, 0, 1))).normalized(), eyes("Anna")
    around = -(place(1) - anna).xy.angle_signed((place(frame) - anna).xy)
    return (
        sign
        * {
            "push": (place(1) - anna).length - (place(frame) - anna).length,
            "pull": (place(1) - anna).length - (place(frame) - anna).length,
            "track": step.length * np.sign(step.dot(right)),
            "crane": step.z,
            "orbit": math.degrees(around),
            "pan": (heading(1) - heading(frame) + 180) % 360 - 180,
            "tilt": tilt(frame) - tilt(1),
        }[kind]
    )


@pytest.mark.parametrize(
    ("move", "amount", "ease", "by_a_quarter"),
    [
        ("push_in", 0.6, "linear", 0.25),
        ("pull_out", 1, "in", 0.0625),
        ("track_left", 0.8, "out", 0.4375),
        ("track_right", 0.8, "in_out", 0.156),
        ("crane_up", 0.5, "linear", 0.25),
        ("crane_down", 0.5, "in", 0.0625),
        ("orbit_left", 25, "out", 0.4375),
        ("orbit_right", 25, "in_out", 0.156),
        ("pan_left", 8, "linear", 0.25),
        ("pan_right", 8, "out", 0.4375),
        ("tilt_up", 3, "in", 0.0625),
        ("tilt_down", 3, "in_out", 0.156),
    ],
)
def test_a_move_has_its_direction_amount_and_ease(pair, move, amount, ease, by_a_quarter):
    shot = {"subjects": "Anna", "size": "full", "direction": 50, "screen": [0.5, 0.75]}
    assert realise(shot | {"move": move, "amount": amount, "ease": ease}).warnings == ()
    assert travelled(move, LAST) == pytest.approx(amount, rel=0.05)
    assert travelled(move, 7) / amount == pytest.approx(by_a_quarter, abs=0.03)
    assert seen_at("Anna", MIDDLE) == pytest.approx((0.5, 0.75), abs=0.04)


def test_a_pace_is_a_share_of_the_distance_each_second(pair):
    for pace, share in (("slow", 0.05), ("fast", 0.22)):
        realise(ANNA | {"direction": 60, "move": "Push in", "amount": pace})
        distance = (place(MIDDLE) - eyes("Anna")).length
        assert travelled("push_in", LAST) / distance == pytest.approx(share, rel=0.12)


def test_fragments_reach_their_own_place_and_roll(pair):
    first = ANNA | {"duration": 0.2, "direction": 60, "angle": "high", "screen": [0.3, 0.6]}
    film = realise({"frames": [1, LAST], "fragment": [first, {"screen": [0.7, 0.6], "roll": 30}]})
    assert film.warnings == () and not note_faults(pair)
    assert [*seen_at("Anna", 1), *seen_at("Anna", LAST)] == pytest.approx(
        [0.3, 0.6, 0.7, 0.6], abs=0.03
    )
    assert (roll(1), roll(15), roll(LAST)) == pytest.approx((0, 15, 30), abs=0.5)


def test_the_action_can_be_rolled_and_pushed_in_on(pair):
    film = realise({"action": True, "roll": 12, "move": "push_in", "amount": 1, "side": "left"})
    assert film.warnings == () and not note_faults(pair)
    assert roll(MIDDLE) == pytest.approx(12, abs=0.1)
    assert (place(LAST) - place(1)).dot(view(MIDDLE)) == pytest.approx(1, rel=0.05)


def test_what_cannot_be_met_gives_the_nearest_and_the_cause(pair):
    (warning,) = realise(ANNA | {"screen": [0, 0.6]}).warnings
    assert "not at [0, 0.6], as the edge of the frame would cut it off" in warning
    assert 0.03 < seen_at("Anna", MIDDLE)[0] < 0.12
    sets.box("Ceiling", (0, 0, 2.7), (60, 60, 0.2))
    (warning,) = realise(ANNA | {"move": "crane_up", "amount": 4}).warnings
    assert "the crane up is" in warning and "not 4, as 'Ceiling' is in the way" in warning
    assert place(1).z + 0.4 < place(LAST).z < 2.6
    (fault,) = api.check(pair).faults
    assert fault.kind == "unmet_note" and "not 4" in fault.words


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"screen": [20, 55]}, "'screen' must be a number from 0 to 1"),
        ({"screen": 0.2}, "a place across and up"),
        ({"roll": 90}, "from -75 to 75"),
        ({"move": "push"}, "Did you mean 'push_in'"),
        ({"move": "dolly", "amount": 1}, "'amount' needs a move that has a direction"),
        ({"ease": "in"}, "'ease' needs a move"),
        ({"move": "tilt_up", "amount": 200}, "90 degrees at most"),
        ({"direction": "left", "side": "right"}, "'side' is right, but 'direction' is left"),
        ({"action": True, "screen": [0.5, 0.5]}, "cannot go together"),
        ({"anchor": [0, 3], "heading": 0, "screen": [0.5, 0.5]}, "needs a subject"),
    ],
)
def test_a_senseless_note_is_refused_with_its_place(keys, cause):
    with pytest.raises(api.UserError, match=rf"^Plan, shot\[0\]\.\w+: .*{cause}"):
        api.read_plan(plan({"duration": 1} | keys))


def single_of(scene):
    return next(s for s in api.shots(scene) if len(s.subjects) == 1 or s.over)


def test_placing_and_rolling_only_turn_that_one_camera(edit):
    shot, before = single_of(edit), fingerprints(edit)
    stood = [place(frame) for frame in (shot.start, shot.end)]
    api.place_subject(edit, shot.start, 0.25, 0.55)
    api.change_shot(edit, shot.start, roll=10)
    api.change_shot(edit, shot.start, screen="further left, less headroom")
    assert np.median(places(shot, shot.subjects[0]), axis=0) == pytest.approx(
        (0.17, 0.61), abs=0.03
    )
    assert roll(shot.end) == pytest.approx(10, abs=0.1)
    assert np.allclose(stood, [place(frame) for frame in (shot.start, shot.end)], atol=1e-4)
    assert {name for name, was in before.items() if fingerprints(edit)[name] != was} == {
        shot.camera
    }
    aimed = view(shot.end)
    api.change_shot(edit, shot.start, roll=None, screen=None)
    assert roll(shot.end) == pytest.approx(0, abs=0.01) and view(shot.end).angle(aimed) > 0.005


def test_a_place_that_has_no_room_for_a_partner_keeps_the_camera(pair):
    realise({"subjects": ["Anna", "Ben"], "size": "medium", "direction": "left"})
    stood, edge = place(1), 0.15 if seen_at("Ben", 1)[0] < seen_at("Anna", 1)[0] else 0.85
    film = api.place_subject(pair, 1, edge, 0.6)
    assert film.shots[0].subjects == ("Anna",) and "no room for 'Ben'" in film.warnings[0]
    assert seen_at("Anna", MIDDLE) == pytest.approx((edge, 0.6), abs=0.03)
    assert (place(1) - stood).length < 1e-4


def test_notes_outlast_takes_directing_and_a_plan_and_check_verifies_them(edit, tmp_path):
    shot = single_of(edit)
    name, notes = shot.subjects[0], {"screen": (0.3, 0.6), "roll": -8, "over": None, "side": "left"}
    api.change_shot(edit, shot.start, **notes, move="push_in", amount=0.3, ease="linear")

    def assert_met():
        assert np.median(places(shot, name), axis=0) == pytest.approx((0.3, 0.6), abs=0.035)
        assert roll(shot.start) == pytest.approx(-8, abs=0.1)
        assert (place(shot.end) - place(shot.start)).length == pytest.approx(0.3, rel=0.05)
        assert next(s for s in api.shots(edit) if s.start == shot.start).direction_deg > 0

    api.step_take(edit, shot.start)
    api.direct(edit, seed=5)
    assert_met()
    api.export(edit, tmp_path / "plan.toml")
    api.clear(edit)
    api.direct(edit, plan=tmp_path / "plan.toml")
    assert_met()
    assert not note_faults(edit)

    camera = at(shot.start)
    camera.animation_data_clear()
    camera.rotation_euler.y, camera.data.shift_x = 0, -0.15
    faults = note_faults(edit)
    for words in ("not at [0.3, 0.6]", "roll is 0 degrees and not -8", "does not push in"):
        assert sum(words in fault.words for fault in faults) == 1
    api.fix(edit, faults[0])
    assert_met()


def test_the_panel_gives_each_note(pair):
    realise(ANNA)
    autodirector.register()
    try:
        tools = bpy.ops.autodirector
        tools.set_shot_shoulder(value="Ben")
        tools.set_shot_side(value="left")
        assert place(MIDDLE).x < 0 and place(MIDDLE).y < -1.5
        tools.set_shot_shoulder(value="\n")
        tools.set_shot_move(value="crane_up")
        tools.set_shot_pace(value="fast")
        tools.measure_move(amount=0.4)
        tools.set_shot_ease(value="linear")
        tools.place_subject(x=0.4, y=0.6)
        tools.set_shot_nudge(value="further_left")
        tools.roll_shot(degrees=5)
    finally:
        autodirector.unregister()
    assert api.shots(pair)[0].over == ""
    assert (travelled("crane_up", 7), travelled("crane_up", LAST)) == pytest.approx(
        (0.1, 0.4), abs=0.01
    )
    assert seen_at("Anna", MIDDLE) == pytest.approx((0.32, 0.6), abs=0.03)
    assert roll(1) == pytest.approx(5, abs=0.1)


def test_the_command_line_changes_splits_merges_and_locks(saved_edit, tmp_path, capsys):
    scene, source = sets.reopen(saved_edit), saved_edit
    shot, before, report = single_of(scene), fingerprints(scene), tmp_path / "report.json"

    def run(command, *options):
        nonlocal source
        out = tmp_path / f"{len(list(tmp_path.iterdir()))}.blend"
        words = (command, source, *options, "--out", out, "--report", report)
        if (code := cli.run([str(word) for word in words])) == 0:
            source = out
            return {each["start"]: each for each in json.loads(report.read_text())["shots"]}
        assert code == 2 and not out.exists()
        return capsys.readouterr().err

    run("change", "--shot", shot.camera, "--set", "screen=0.3,0.6", "--set", "Roll=7")
    scene = sets.reopen(source)
    assert np.median(places(shot, shot.subjects[0]), axis=0) == pytest.approx((0.3, 0.6), abs=0.03)
    assert roll(shot.start) == pytest.approx(7, abs=0.1)
    assert {name for name, was in before.items() if fingerprints(scene)[name] != was} == {
        shot.camera
    }
    assert not run("lock", "--frame", shot.end, "--unlock")[shot.start]["kept"]
    assert run("lock", "--shot", shot.camera)[shot.start]["kept"]
    cut = (shot.start + shot.end) // 2
    assert run("split", "--frame", cut)[cut]["end"] == shot.end
    assert run("merge", "--frame", shot.start)[shot.start]["end"] == shot.end
    both = run("change", "--frame", cut, "--set", "subjects=Anna, Ben", "--set", "screen=")
    assert both[shot.start]["subjects"] == ["Anna", "Ben"]
    assert "Did you mean 'sh010'" in run("lock", "--shot", "SH-010")
    assert "no shot on frame 9000" in run("merge", "--frame", 9000)
    assert "Did you mean 'roll'" in run("change", "--frame", 1, "--set", "rol=3")
    assert "give a place" in run("change", "--frame", 1, "--set", "screen=up a bit")


def test_a_camera_keeps_its_path_in_other_units_and_in_stretched_time():
    scene = sets.fresh(2)
    sets.person("Anna", [Walk([(2, 0)])])
    scene.render.frame_map_new, scene.unit_settings.scale_length = 200, 0.9
    (shot,) = realise({"subjects": "Anna", "size": "full", "move": "orbit_left", "roll": 20}).shots

    def track():
        return each_frame(scene, shot, lambda: scene.camera.matrix_world)

    before = track()
    api.change_shot(scene, 1, roll=-5)
    assert np.allclose(track()[:, :3, 2:], before[:, :3, 2:], atol=2e-3)  # its view and its place
    assert roll(30) == pytest.approx(-5, abs=0.1)
