"""What a staged story does, as Blender itself evaluates it."""

import bpy
import numpy as np
import pytest
from staged import EXAMPLES, Played, do, gap, skin, story

from autodirector import api

BALL = {"Ball": {"shape": "ball", "at": [0, 3]}}


def play(*actions, **tables):
    staged = api.stage_story(None, story(*actions, **tables))
    assert not staged.warnings
    return staged.moments, Played(staged)


def alone(**role):
    return {"Anna": {"at": [0, 0], **role}}


def play_example(scene, name):
    """Stage an example, and check that its feet are planted and that nothing pops."""
    staged = api.stage_story(scene, EXAMPLES / f"{name}.story.toml")
    assert not staged.warnings
    assert 12 <= len(staged.frames) / staged.fps <= 25
    assert (scene.frame_start, scene.frame_end) == (staged.frames[0], staged.frames[-1])
    assert scene.world
    assert {"Ground", "Sun"} <= set(scene.objects.keys())
    assert all(scene.objects[role].parent is None for role in staged.roles)
    played = Played(staged)
    for actor in played.rigs:
        assert played.slide(actor).max() * 1000 / staged.fps < 5  # mm in a frame
        assert played.slide(actor).mean() < 0.002
        assert played.soles(actor)[..., 2].min() > -0.005
        # A punch turns back within a frame or two; the trunk never does.
        assert played.jolts(actor).max() < 0.1
        assert played.jolts(actor)[:, 0].max() < 0.04
    return staged, played


def test_the_conversation_has_planted_feet_and_no_pops(scene):
    play_example(scene, "conversation")


def test_each_blow_of_the_duel_touches_and_its_reaction_starts_then(scene):
    staged, played = play_example(scene, "duel")
    moments = staged.moments
    for blow, victim in (("combination", "Mara"), ("kick", "Rook"), ("hit", "Rook")):
        contact = moments[f"{blow}.contact"]
        assert gap("Mara", "Rook", contact) < 0.01
        head = played.joint(victim, "Head")[contact - played.first - 3 :]
        assert np.linalg.norm(head[3] - head[0]) < 0.02
        assert np.linalg.norm(head[7] - head[3]) > 0.08
    assert gap("Mara", "Rook", moments["swing.contact"]) > 0.03
    assert played.joint("Rook", "Head")[-1, 2] < 0.25


def test_the_car_clears_the_man_at_its_peak(scene):
    staged, played = play_example(scene, "stunt")
    peak = staged.moments["jump.peak"]
    assert played.places["Car"][:, 2, 3].argmax() + 1 == pytest.approx(peak, abs=1)
    assert staged.moments["duck.lowest"] == peak
    assert np.linalg.norm((played.at("Car", peak) - played.at("Max", peak))[:2]) < 1.5
    assert skin("Car", peak)[:, 2].min() > skin("Max", peak)[:, 2].max() + 0.3
    speeds = np.linalg.norm(np.diff(played.places["Car"][:, :2, 3], axis=0), axis=1) * staged.fps
    assert np.abs(np.diff(speeds)).max() < 1.5  # it does not stop at the lip


@pytest.mark.parametrize("fps", [12, 24, 30, 60])
def test_a_walk_arrives_on_its_frame_at_any_rate(scene, fps):
    scene.render.fps, scene.frame_start = fps, 101
    moments, played = play(do("walk_to", to=[3, 4], facing=90, start=1, end=6), actors=alone())
    assert (moments["walk_to_1"], moments["walk_to_1.end"]) == (101 + fps, 101 + 6 * fps)
    assert played.at("Anna", 101 + fps) == pytest.approx((0, 0, 0), abs=1e-3)
    assert played.at("Anna", 101 + 6 * fps) == pytest.approx((3, 4, 0), abs=1e-3)
    assert played.facing("Anna", 101 + 6 * fps) == pytest.approx(90, abs=1)
    assert played.slide("Anna").mean() < 0.005


def test_a_walk_goes_round_a_wall_and_round_someone(scene):
    wall = {"blocks": {"Wall": {"at": [0, 3], "size": [4, 0.4, 2]}}}
    actors = {**alone(), "Ben": {"at": [0, 9]}}
    _, played = play(do("walk_to", to=[0, 6]), do("run_to", to=[0, 13]), set=wall, actors=actors)
    way = played.places["Anna"][:, :2, 3]
    assert np.linalg.norm(np.maximum(np.abs(way - (0, 3)) - (2, 0.2), 0), axis=1).min() > 0.2
    assert np.linalg.norm(way - (0, 9), axis=1).min() > 0.5
    assert way[-1] == pytest.approx((0, 13), abs=1e-3)


def test_a_walk_stops_before_a_block_and_climbs_a_ramp(scene):
    blocks = {"Crate": {"at": [4, 0]}, "Ramp": {"shape": "ramp", "at": [0, 5], "facing": 180}}
    actions = do("walk_to", to="Crate"), do("walk_to", to=[0, 6.5], via=[[0, 2]])
    moments, played = play(*actions, set={"blocks": blocks}, actors=alone())
    assert played.at("Anna", moments["walk_to_1.end"]) == pytest.approx((3.03, 0, 0), abs=0.05)
    assert played.at("Anna", moments["walk_to_2.end"]) == pytest.approx((0, 6.5, 0.875), abs=0.02)


def test_what_cannot_be_done_in_time_is_done_as_nearly_as_can_be(scene):
    staged = api.stage_story(scene, story(do("walk_to", to=[-1.5, 40], end=2)))
    assert "cannot be done by 2.00 s" in "".join(staged.warnings)
    assert Played(staged).at("Anna", staged.actions[0].end)[1] == pytest.approx(40)


def test_talking_is_keyed_on_every_actor(scene):
    staged = api.stage_story(scene, story(do("talk", to="Ben", start=1, end=2)))
    said = []
    for frame in staged.frames:
        scene.frame_set(frame)
        said += [(name, frame) for name in staged.roles if scene.objects[name]["talking"]]
    assert said == [("Anna", frame) for frame in range(25, 49)]


@pytest.mark.parametrize("height", [0.35, 0.6])
def test_a_sitter_rests_on_the_seat_and_rises(scene, height):
    seat = {"blocks": {"Seat": {"at": [2, 2], "size": [0.5, 0.4, height], "facing": 0}}}
    actions = do("sit", on="Seat"), do("wave"), do("stand_up")
    moments, played = play(*actions, set=seat, actors=alone())
    hips = played.joint("Anna", "Hips")
    assert hips[moments["wave_1"] + 20] == pytest.approx((2, 2, height + 0.11), abs=0.05)
    assert played.joint("Anna", "Hand.R")[moments["wave_1"] + 20, 2] > height + 0.6
    assert hips[-1, 2] > 0.9


def test_the_rest_of_the_library_plays_smoothly(scene):
    actions = (
        *(do("turn_to", to=90), do("jump", to=[1, 0]), do("run_to", to=[6, 0])),
        *(do("leap_to", to=[8.5, 0]), do("run_to", to=[12, 0]), do("fall"), do("get_up")),
    )
    moments, played = play(*actions, actors=alone())
    soles = played.soles("Anna")[..., 2].min(axis=(1, 2))
    assert played.facing("Anna", moments["turn_to_1.end"]) == pytest.approx(90, abs=1)
    assert soles[moments["jump_1.peak"] - 1] > 0.25
    assert soles[moments["leap_to_1.peak"] - 1] > 0.6
    assert played.joint("Anna", "Head")[[moments["get_up_1"], -1], 2] == pytest.approx(
        (0.1, 1.5), abs=0.1
    )
    assert played.slide("Anna").mean() < 0.005
    assert played.jolts("Anna")[:, 0].max() < 0.06


def test_a_thrown_prop_leaves_the_hand_and_lands_on_its_mark(scene):
    props = {"Ball": {"shape": "ball", "at": "Anna"}}
    moments, played = play(do("throw", prop="Ball", to=[0, 6]), props=props, actors=alone())
    release = moments["throw_1.release"]
    hand = played.joint("Anna", "Hand.R")[release - 1]
    assert np.linalg.norm(played.at("Ball", release) - hand) < 0.12
    assert played.at("Ball", moments["throw_1.landing"]) == pytest.approx((0, 6, 0.12), abs=0.01)


def test_a_defined_action_runs_its_engine_steps_from_the_index_of_a_clip(scene):
    conjure = {
        "parameters": {"actor": "actor", "thing": "actor", "rise": {"type": "number"}},
        "indices": {"gone": "end_it"},
        "step": [
            do("animate", "$actor", clip="spell", name="cast"),
            do("create", "$thing", at=[1, 1], start="cast.flash"),
            do("translate", "$thing", to=[1, 1, "$rise"], duration=1, name="lift"),
            do("rotate", "$thing", by=90, start="lift", end="lift.end"),
            do("destroy", "$thing", after="lift + 0.5", name="end_it"),
        ],
    }
    clips = {"spell": {"source": "figure:throw", "indices": {"flash": 0.5}}}
    action = do("conjure", thing="Ball", rise=2, start=1)
    moments, played = play(action, define={"conjure": conjure}, clips=clips, props=BALL)
    assert moments["conjure_1.gone"] == 73
    shown = []
    for frame in range(1, 80):
        scene.frame_set(frame)
        shown += [frame] * (not bpy.data.objects["Ball"].hide_render)
    assert shown == list(range(37, 73))
    assert played.at("Ball", 37) == pytest.approx((1, 1, 0.12), abs=0.01)
    assert played.at("Ball", 61) == pytest.approx((1, 1, 2.12), abs=0.01)
    assert played.facing("Ball", 61) == pytest.approx(90, abs=0.1)


def test_an_action_can_be_timed_by_when_its_blow_lands(scene):
    staged = api.stage_story(
        scene, story(do("strike", target="Ben", name="hit", sync={"contact": 5}))
    )
    assert not staged.warnings
    assert staged.moments["hit.contact"] == 121


@pytest.mark.parametrize("heights", [(1.6, 1.85), (2.0, 1.55)])
def test_a_punch_reaches_between_bodies_of_other_sizes(scene, heights):
    actors = {"Anna": {"height": heights[0]}, "Ben": {"height": heights[1], "at": [2, 2]}}
    moments, played = play(do("strike", target="Ben", name="hit"), actors=actors)
    assert skin("Ben", 1)[:, 2].max() == pytest.approx(heights[1], abs=0.03)
    assert gap("Anna", "Ben", moments["hit.contact"]) < 0.01
    assert played.slide("Anna").mean() < 0.005


def test_a_head_that_is_out_of_reach_is_missed_with_a_warning(scene):
    actors = {"Anna": {"height": 1.2}, "Ben": {"height": 2.0}}
    staged = api.stage_story(scene, story(do("strike", target="Ben"), actors=actors))
    assert "'Anna' misses by" in "".join(staged.warnings)
