"""Each action that is told from motion, beside something like it that is not that action."""

import bpy
import numpy as np
import pytest
import sets
import watching
from cues import Cheer, Fall, Run, Sit, Stand, Strike, Talk, Walk, Wave
from pytest import approx
from watching import Detected, animate, bend, leap, through, window

from autodirector import api
from autodirector.core.progress import finish
from autodirector.director.actors.motion import measure_motions
from autodirector.director.events.detection import DETECTORS, EachActor, run_detectors
from autodirector.director.events.detectors.context import event_around
from autodirector.spatial.occlusion import OcclusionQuery

NOTABLE = {"jump", "land", "kick", "strike", "fall", "wave", "sit", "stand", "pick_up"}


def alone(*cues, seconds=4, fps=24):
    sets.fresh(seconds, fps=fps)
    return sets.person("Anna", cues or [Stand(1)])


def kick(rig, at=1.5, seconds=0.2, degrees=85):
    swing = through((at - seconds, 0), (at, degrees), (at + 0.08, degrees), (at + 2 * seconds, 0))
    bend(rig, "UpperLeg.R", swing)


def test_a_jump_and_its_landing():
    animate(alone(), "location", leap(1.5, 0.6), 2)
    found = Detected()
    assert found.when("jump") == approx([1.8], abs=0.1)
    assert found.when("land") == approx([2.1], abs=0.1)
    assert found.kinds == {"jump", "land"}


def test_a_higher_jump_is_stronger():
    animate(alone(), "location", lambda t: leap(1, 0.45)(t) + leap(2.5, 0.7)(t), 2)
    low, high = Detected().all("jump")
    assert low.strength < high.strength


def test_a_lift_is_no_jump():
    animate(alone(seconds=6), "location", through((1, 0), (3, 0.8), (5, 0)), 2)
    assert not Detected().kinds & NOTABLE


def test_a_drop_is_a_landing_with_no_jump():
    animate(alone(), "location", lambda t: np.clip(1.5 - 4.9 * (t - 1.5).clip(0) ** 2, 0, 2), 2)
    found = Detected()
    assert found.when("land") == approx([2.05], abs=0.1)
    assert "jump" not in found.kinds


def test_a_car_jumps_but_not_over_a_hill():
    for hill in (False, True):
        sets.fresh(4)
        car = sets.car("Car")
        animate(car, "location", lambda t: 10 * t - 20)
        animate(car, "location", leap(1.5, 1), 2)
        if hill:
            xs = np.linspace(-5, 5, 21)
            heights = leap(-0.5, 1)(xs / 10)
            top = [(x, y, z) for x, z in zip(xs, heights, strict=True) for y in (-3, 3)]
            faces = [(i, i + 2, i + 3, i + 1) for i in range(0, 40, 2)]
            sets.add("Hill", sets.mesh("Hill", top, faces))
        assert ("jump" in Detected().kinds) != hill


@pytest.mark.parametrize(("cue", "gait"), [(Walk, "walk"), (Run, "run")])
def test_a_gait_is_only_that(cue, gait):
    alone(Stand(1), cue([(0, -3 * cue.speed)]), seconds=6.5)
    found = Detected()
    assert found.kinds == {"start", gait, "stop"}


def test_one_who_is_carried_does_not_walk():
    sets.travel(alone(), (0, -5, 0))
    assert not Detected().kinds & {"walk", "run"}


def test_a_kick_at_the_air():
    kick(alone())
    found = Detected()
    assert found.when("kick") == approx([1.5], abs=0.15)
    assert found.who("kick") == [("Anna",)]
    assert found.all("kick")[0].strength < 1


def test_a_leg_raised_slowly_is_no_kick():
    kick(alone(seconds=5), at=1.8, seconds=1.5)
    assert "kick" not in Detected().kinds


def test_a_kick_names_what_it_sends_flying():
    kick(alone())
    box = sets.box("Box", (-0.1, -0.4, 0.12), (0.24,) * 3)
    animate(box, "location", through((1.36, -0.4), (2.4, -9)), 1)
    assert Detected().who("kick") == [("Anna", "Box")]


@pytest.mark.parametrize(("at", "who"), [((0, -5), ("Anna", "Ben")), ((0, 5), ("Anna",))])
def test_a_wave_is_for_whoever_is_ahead(at, who):
    alone(Stand(0.5), Wave(2.5))
    sets.person("Ben", [Stand(1)], at, (0, 0))
    assert Detected().who("wave") == [who]


@pytest.mark.parametrize("cue", [Talk(3), Cheer(3), Strike()], ids=["talk", "cheer", "strike"])
def test_other_busy_hands_are_no_wave(cue):
    alone(Stand(0.5), cue)
    assert "wave" not in Detected().kinds


def test_sitting_down_and_standing_up():
    alone(Stand(1), Sit(2), seconds=7)
    found = Detected()
    (sits,), (stands,) = found.when("sit"), found.when("stand")
    assert 1 < sits < 2.8 and sits + 1.5 < stands
    assert found.kinds & NOTABLE == {"sit", "stand"}


def test_a_fall_is_not_sitting_down():
    alone(Stand(1), Fall())
    assert Detected().kinds & NOTABLE == {"fall"}


def test_a_crouch_is_not_sitting_down():
    rig, depth = alone(seconds=5), through((1, 0), (1.6, 55), (3, 55), (3.6, 0))
    for side in "LR":
        bend(rig, f"UpperLeg.{side}", depth)
        bend(rig, f"LowerLeg.{side}", lambda t: -2 * depth(t))
    animate(rig, "location", lambda t: 0.84 * (np.cos(np.radians(depth(t))) - 1), 2)
    assert not Detected().kinds & {"sit", "stand", "fall", "jump"}


@pytest.mark.parametrize(("away", "who"), [(0, [("Anna", "Cup")]), (2, [])])
def test_a_prop_is_picked_up_by_the_hand_that_it_leaves_with(away, who):
    bend(alone(Walk([(0, -2)]), seconds=6), "UpperArm.R", through((4, 0), (5, 70)))
    hands = watching.scene_model().actors[0].limbs.hands
    path = hands[:, np.ptp(hands[..., 2], axis=0).argmax()].copy()
    path[:96] = path[96]
    cup = sets.box("Cup", (0, 0, 0), (0.1,) * 3)
    for axis, values in enumerate(np.add(path, (away, 0, 0)).T):
        animate(cup, "location", lambda _, values=values: values, axis)
    found = Detected()
    assert found.who("pick_up") == who
    assert found.when("pick_up") == approx([4] * len(who), abs=0.2)


def test_one_who_stands_by_a_cup_picks_it_up():
    bend(alone(), "UpperArm.R", through((0.5, 0), (1.5, 40), (2, 40), (3, 70)))
    hands = watching.scene_model().actors[0].limbs.hands
    path = hands[:, np.ptp(hands[..., 2], axis=0).argmax()].copy()
    path[:48] = path[48]
    sets.move(sets.box("Cup", (0, 0, 0), (0.1,) * 3), lambda t: path[round(24 * t)])
    assert Detected().who("pick_up") == [("Anna", "Cup")]


@pytest.mark.parametrize("by", ["hide_render", "scale"])
def test_appearing_and_vanishing(by):
    alone()
    car = sets.travel(sets.box("Van", (5, 0, 1), (4, 2, 2)), (15, 0, 1))
    for axis in range(3 if by == "scale" else 1):
        animate(car, by, lambda t: ((t >= 1) & (t < 3)) == (by == "scale"), axis)
    found = Detected()
    assert found.when("appear") == approx([1], abs=0.05)
    assert found.when("vanish") == approx([3], abs=0.05)
    assert not found.kinds & {"start", "stop", "collision"}


def test_a_teleport_is_no_move():
    animate(alone(), "location", lambda t: 8.0 * (t > 2))
    assert [event.kind for event in Detected().events] == ["vanish", "appear"]


def test_a_bullet_does_not_teleport():
    sets.fresh(2)
    animate(sets.box("Bullet", (0, 0, 1), (0.1,) * 3), "location", lambda t: 200 * (t - 1).clip(0))
    assert not Detected().kinds & {"appear", "vanish"}


def test_the_pieces_of_a_crash_are_not_reported():
    scene = sets.fresh(6)
    bpy.ops.rigidbody.world_add()
    ram = sets.box("Ram", (-12, 0, 0.7), (1.5, 3, 1.2))
    animate(ram, "location", through((0, -12), (2, 4)))
    blocks = [
        sets.box("Block", (0, y, 0.25 + 0.5 * level), (0.5,) * 3)
        for y in (-0.6, 0, 0.6)
        for level in range(6)
    ]
    for obj in (scene.objects["Floor"], ram, *blocks):
        bpy.context.view_layer.objects.active = obj
        bpy.ops.rigidbody.object_add(type="ACTIVE" if obj in blocks else "PASSIVE")
    ram.rigid_body.kinematic = True
    found = Detected()
    crash, *knocks = found.all("collision")
    assert found.who("collision")[0][0] == "Ram"
    assert all(knock.strength < crash.strength / 2 for knock in knocks)
    assert len(found.all("fall")) <= 1 and len(found.events) <= 6


def test_a_prop_that_drops_by_itself_falls():
    sets.fresh(4)
    vase = sets.box("Vase", (0, 0, 2), (0.3,) * 3)
    animate(vase, "location", lambda t: np.maximum(2 - 4.9 * (t - 2).clip(0) ** 2, 0.15), 2)
    assert Detected().who("fall") == [("Vase",)]


def playground(fps=24, scale=1):
    sets.fresh(8, fps=fps)
    sets.person("Anna", [Stand(1), Wave(2), Sit(1.5)])
    ben = sets.person("Ben", [Stand(1)], (6, 0))
    animate(ben, "location", leap(1, 0.7), 2)
    kick(ben, at=4)
    sets.person("Carl", [Stand(1), Run([(-15, -12)]), Stand(0.5), Fall()], (-15, 0))
    sets.person("Dora", [Stand(1), Walk([(20, -3), (23, -3)])], (20, 0))
    watching.resize(scale)
    return Detected()


@pytest.fixture(scope="module")
def usual():
    return playground()


@pytest.mark.parametrize(("fps", "scale"), [(12, 1), (30, 1), (120, 1), (24, 0.01), (24, 100)])
def test_the_same_events_at_any_rate_and_scale(usual, fps, scale):
    found = playground(fps, scale)
    assert found.kinds == usual.kinds >= NOTABLE - {"strike", "pick_up"}
    for kind in usual.kinds:
        assert sorted(found.who(kind)) == sorted(usual.who(kind)), kind
        assert sorted(found.when(kind)) == approx(sorted(usual.when(kind)), abs=0.25), kind


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frames", [1, 2, 5, 24, 100])
def test_the_frame_range_may_be_cut_anywhere(usual, frames):
    for start in range(0, len(usual.world.frames) - frames, 7):
        found = Detected(window(usual.world, start, start + frames))
        assert found.kinds & NOTABLE <= usual.kinds
        assert all(0 <= e.start <= e.peak <= e.end < frames for e in found.events)


@pytest.mark.parametrize(
    ("kind", "seconds"),
    [("jump", 1.25), ("run", 2.5), ("walk", 2.5), ("wave", 2.5), ("kick", 4.2)],
)
def test_an_action_under_way_is_reported(usual, kind, seconds):
    assert kind in Detected(window(usual.world, 0, round(24 * seconds))).kinds


def test_no_landing_is_reported_in_the_air(usual):
    assert "land" not in Detected(window(usual.world, 0, 37)).kinds


def test_a_new_detector_needs_only_a_place_in_the_list():
    def detect_bows(body, context):
        for run in context.of_kind("run"):
            if run.actors == (body.index,):
                yield event_around("bow", body, run.end, 0.5)

    alone(Run([(0, -9)]))
    world = watching.scene_model()
    passes = (*DETECTORS, EachActor(detect_bows))
    events = finish(run_detectors(measure_motions(world), OcclusionQuery(world), passes))
    assert [event.kind for event in events].count("bow") == 1


@pytest.mark.parametrize("leaves", [1.44, 1.46, 1.5, 1.54])
def test_a_kick_that_is_seen_from_the_leg_and_from_the_prop_counts_once(leaves):
    kick(alone())
    ball = sets.box("Ball", (-0.1, -0.85, 0.8), (0.24,) * 3)
    animate(ball, "location", through((leaves, -0.85), (leaves + 1, -9)), 1)
    assert Detected().who("kick") == [("Anna", "Ball")]


def test_dancers_who_swing_arms_and_legs_by_each_other_land_no_blows():
    sets.fresh(8)
    for name, y, lag in (("Anna", 0.45, 0), ("Ben", -0.45, 0.5)):
        rig = sets.person(name, [Stand(8)], (0, y), (0, -y))

        def swing(times, lag=lag):
            return 85 * np.sin(np.pi * (times + lag)).clip(0) ** 6

        bend(rig, "UpperArm.R", swing)
        bend(rig, "UpperLeg.L", lambda times, swing=swing: swing(times + 1))
    film = api.analyse()
    assert not [e.words for e in film.events if e.kind in ("strike", "kick") and e.objects[1:]]
    assert "fight" not in {event.kind for event in film.events}


def test_the_steps_of_one_who_falls_are_no_walk():
    alone(Stand(1), Fall())
    assert Detected().kinds == {"fall"}
