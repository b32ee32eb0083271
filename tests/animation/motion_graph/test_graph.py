"""Pruning and searching the motion graph, gaits between the clips', and joining."""

from dataclasses import replace

import numpy as np
import pytest
from clip_rigs import drift, generated, speed
from gait_measures import jerk
from motions import doings, gathered, library_of, links, pairs, take

from autodirector.animation.kinematics import integrate_steps, sole_points, world_pose
from autodirector.animation.motion_graph.gait_blending import (
    blend_to_match,
    cut_strides,
    fill_gaits,
)
from autodirector.animation.motion_graph.graph import MotionGraph
from autodirector.animation.motion_graph.join import join_along_path, join_clips, parse_request
from autodirector.animation.motion_graph.search import SequenceGoal, search_graph
from autodirector.animation.motion_graph.transition_edits import Transition
from autodirector.core.errors import UserError
from autodirector.core.progress import finish
from autodirector.maths.arrays import length
from autodirector.model.clips import LABELS
from autodirector.procedural.figure.source_clips import FIGURE_SKELETON

THERE_AND_BACK = ("walk", 5, "idle", 5), ("idle", 20, "walk", 5)


@pytest.fixture(scope="module")
def repertoire():
    return gathered("idle", "walk", "run", "wave", "strike")[:2]


def kept(library, *rows, protected=None):
    return set(
        pairs(library, MotionGraph(library, links(library, *rows)).pruned(protected).transitions)
    )


def searched(library, found, *wanted):
    goal = SequenceGoal(library, [parse_request(library, text) for text in wanted])
    return finish(search_graph(MotionGraph(library, found), goal))


def clips_played(library, playback):
    frames = np.where(playback.share > 0.5, playback.entering, playback.leaving).astype(int)
    return list(dict.fromkeys(library.names[clip] for clip in library.clip_of[frames]))


def test_a_take_with_no_way_out_after_the_way_in_is_a_dead_end():
    library = library_of("walk", "idle", take("take"))
    core = {("walk", "idle"), ("idle", "walk")}
    way_in = ("walk", 9, "take", 20)
    assert kept(library, *THERE_AND_BACK, way_in, ("take", 10, "walk", 9)) == core
    through = kept(library, *THERE_AND_BACK, way_in, ("take", 60, "walk", 9))
    assert through == core | {("walk", "take"), ("take", "walk")}


def test_a_loop_that_cannot_be_left_is_a_sink():
    library = library_of("walk", "idle", "run")
    assert ("walk", "run") not in kept(library, *THERE_AND_BACK, ("walk", 9, "run", 3))


@pytest.mark.parametrize("jump", [slice(19, 22), slice(26, 40)], ids=["in the blend", "just after"])
def test_a_way_into_a_walk_may_not_lead_through_a_jump_unless_the_artist_set_it(jump):
    jumpy = take("jumpy")
    jumpy.labels[jump] = LABELS.index("jump")
    library = library_of("walk", "idle", jumpy)
    rows = ("walk", 3, "jumpy", 19 if jump.start > 20 else 18), ("jumpy", 60, "walk", 9)
    assert ("walk", "jumpy") not in kept(library, *rows, *THERE_AND_BACK)
    assert ("walk", "jumpy") in kept(library, *rows, *THERE_AND_BACK, protected=np.arange(4) == 0)


def test_any_walk_of_a_pruned_graph_goes_on_and_reaches_everything():
    library, found, _ = gathered("idle", take("stroll"), take("jog", "run"), "fall")
    graph = MotionGraph(library, found).pruned()
    core, last_exits, random = graph.core(), graph.last_exits(), np.random.default_rng(1)
    frame, visited = 0, set()
    for _ in range(5000):
        assert core[frame]
        clip, ways = library.clip_of[frame], graph.leaving(frame)
        visited.add(library.names[clip])
        if ways and (random.random() < 0.2 or frame == last_exits[clip]):
            frame = graph.ends[random.choice(ways)]
        else:
            frame = int(library.later(np.array(frame), 1))
    assert visited >= {"idle", "stroll", "jog"}


def test_the_search_goes_round_by_a_third_clip_or_finds_no_way():
    library = library_of("idle", "walk", "run")
    found = links(library, ("idle", 30, "walk", 5), ("walk", 12, "run", 3))
    playback = searched(library, found, "idle:1", "run:1")
    assert clips_played(library, playback) == ["idle", "walk", "run"]
    assert searched(library, found, "run:1", "idle:1") is None


def test_the_search_takes_the_closer_of_two_transitions():
    library = library_of("walk", *(replace(generated("run"), name=n) for n in ("far", "near")))
    found = links(library, ("walk", 22, "far", 3), distance=0.1)
    found += links(library, ("walk", 22, "near", 3))
    assert clips_played(library, searched(library, found, "walk:1", "run:1")) == ["walk", "near"]


def test_a_take_that_holds_the_change_is_preferred_to_a_transition():
    both = take("both", frames=48)
    both.labels[24:] = LABELS.index("run")
    library = library_of(take("stroll"), take("jog", "run"), both)
    playback = searched(library, links(library, ("stroll", 24, "jog", 5)), "walk:1", "run:1")
    assert clips_played(library, playback) == ["both"]
    assert not playback.share.any()


def bent(clip, radians_a_second, pace=1.0):
    steps = library_of(clip).steps * pace + (0, 0, 0, radians_a_second / clip.fps)
    root, yaw = integrate_steps(steps)
    return replace(clip, root=root, yaw=yaw)


def test_three_strides_mix_to_a_speed_and_a_turn_that_none_has():
    walk = generated("walk")
    strides = [cut_strides(bent(walk, *how))[0] for how in ((0, 0.7), (0.8, 1.2), (-0.8, 1.2))]
    mixed = blend_to_match(strides, speed(walk), 0.2)
    assert (mixed.speed, mixed.turn) == pytest.approx((speed(walk), 0.2), abs=0.01)
    assert blend_to_match(strides, 2 * speed(walk), 0) is None


def test_one_walk_gives_a_stand_and_slower_loops_whose_feet_hold():
    library, *_ = gathered("walk", blends=True)
    walk, stand, *slower = library.clips
    assert (stand.name, speed(stand)) == ("stand", 0)
    shares = [speed(clip) / speed(walk) for clip in slower]
    assert shares[0] < 0.2 and np.diff([*shares, 1]).max() < 0.25
    for clip in slower:
        assert speed(clip) == pytest.approx(float(clip.name.split()[1]), rel=0.05)
        assert clip.loops and drift(FIGURE_SKELETON, clip) < 0.01
        heights = sole_points(FIGURE_SKELETON, *world_pose(FIGURE_SKELETON, clip))[..., 2].min(
            axis=2
        )
        assert np.median(heights[~clip.contacts]) > 0.015
    assert not fill_gaits(FIGURE_SKELETON, [generated("idle")])


def test_a_stand_is_added_unless_some_idle_has_its_hands_down():
    for idle, added in ((take("idle", "idle"), False), (take("busy", "cheer", label="idle"), True)):
        names = [clip.name for clip in fill_gaits(FIGURE_SKELETON, [generated("walk"), idle])]
        assert ("stand" in names) == added


def test_actions_are_joined_in_order_for_as_long_as_asked(repertoire):
    clip = finish(join_clips(*repertoire, [], ["idle:1", "walk:3", "run:2", "strike", "wave:2"]))
    labels, seconds = zip(*doings(clip), strict=True)
    # The runner slows down first, and the punch is not lost in a long blend.
    assert labels == ("idle", "walk", "run", "walk", "strike", "wave")
    assert seconds == pytest.approx((1, 3, 2, 0.5, 1.25, 2), abs=0.5)
    assert seconds[4] == pytest.approx(len(generated("strike")) / 24, abs=0.25)
    assert drift(FIGURE_SKELETON, clip) < 0.03
    fastest = max(jerk(FIGURE_SKELETON, each).max() for each in repertoire[0].clips)
    assert jerk(FIGURE_SKELETON, clip).max() < 1.5 * fastest


def test_a_ban_is_obeyed_by_going_round_or_is_named():
    edits = [Transition("idle", "run", ban=True)]
    library, found, _ = gathered("idle", "walk", "run", edits=edits)
    clip = finish(join_clips(library, found, edits, ["idle:1", "run:1"]))
    assert [label for label, _ in doings(clip)] == ["idle", "walk", "run"]
    library, found, _ = gathered("idle", "run", edits=edits)
    with pytest.raises(UserError, match="Lift a ban"):
        finish(join_clips(library, found, edits, ["idle:1", "run:1"]))


def test_a_travelling_cycle_goes_on_from_where_it_ended():
    walk = generated("walk", fps=24 * 30 / (len(generated("walk")) - 1))
    assert len(walk) == 31
    library, found, _ = gathered(replace(walk, root=walk.root * 1.4 / length(walk.root[-1])))
    clip = finish(join_clips(library, found, [], [f"walk:{301 / walk.fps}"]))
    assert len(clip) == 301
    assert length(clip.root[-1] - clip.root[0]) == pytest.approx(14, abs=0.01)
    assert length(np.diff(clip.root, axis=0)) == pytest.approx(1.4 / 30, rel=0.01)
    assert jerk(FIGURE_SKELETON, clip).max() < 1.2 * jerk(FIGURE_SKELETON, walk).max()


def test_a_path_is_followed_from_end_to_end(repertoire):
    angles = np.linspace(0, np.pi, 40)
    arc = 3 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    clip = finish(join_along_path(*repertoire, "walk", arc))
    assert length(clip.root[[0, -1]] - arc[[0, -1]]).max() < 0.1
    assert length(clip.root) == pytest.approx(3, abs=0.05)
    assert drift(FIGURE_SKELETON, clip) < 0.03
    with pytest.raises(UserError, match="'idle' must travel"):
        finish(join_along_path(*repertoire, "idle", arc))
