"""Finding transitions, their lengths, an artist's edits, and the cache."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import reference
from clip_rigs import generated, load
from gait_measures import ADDED, PEAK, SLIDE, against_cross_fade, jerk
from motions import gathered, library_of, links, pairs, take

from autodirector.animation.clip_editing import slice_clip
from autodirector.animation.motion_graph.cache import cached_transitions
from autodirector.animation.motion_graph.join import transition_clip
from autodirector.animation.motion_graph.transition_edits import (
    apply_transition_edits,
    best_rows,
    describe_transition,
    read_transition_edits,
)
from autodirector.animation.motion_graph.transitions import (
    GOOD_DISTANCE,
    PointClouds,
    choose_blend_lengths,
    find_transitions,
)
from autodirector.blender.assets.character_loader import CharacterLoader
from autodirector.core.errors import UserError
from autodirector.core.progress import finish
from autodirector.maths import quaternions
from autodirector.maths.arrays import length, rotate_z
from autodirector.procedural.figure.source_clips import FIGURE_SKELETON

PERIOD = len(generated("walk")) - 1


@pytest.fixture(scope="module")
def gaits():
    return gathered("idle", "walk", "run", take("stroll"))[:2]


def edited(gaits, **keys):
    library, found = gaits
    found, pinned = apply_transition_edits(library, found, read_transition_edits([keys], "Test"))
    return found, [describe_transition(library, found, row) for row in np.flatnonzero(pinned)]


def test_two_takes_meet_in_step_wherever_they_are_and_whichever_way_they_face():
    other = take("other", first=7)
    other = replace(other, root=rotate_z(other.root, np.array(2.0)) + 9, yaw=other.yaw + 2)
    library = library_of(take("one"), other)
    found = finish(find_transitions(library))
    found = found[np.array([pair == ("one", "other") for pair in pairs(library, found)])]
    assert len(found) >= 3
    assert not ((found.targets - library.firsts[1] + 7 - found.sources) % PERIOD).any()
    assert np.median(found.distances) < 0.002


def test_transitions_between_takes_are_local_minima():
    library = library_of(take("walk"), take("run", "run"))
    found = finish(find_transitions(library))
    table = PointClouds(library).squared_distances(slice(None))
    inner = found[np.minimum(library.room(found.sources), library.room(found.targets)) > 2]
    assert {("walk", "run"), ("run", "walk")} <= set(pairs(library, inner))
    for source, target in zip(inner.sources, inner.targets, strict=True):
        around = table[source - 1 : source + 2, target - 1 : target + 2]
        assert table[source, target] <= around.min() + 1e-6


def test_the_same_pose_going_the_other_way_is_far_off():
    forwards = take("forwards")
    library = library_of(
        forwards, replace(slice_clip(forwards, slice(None, None, -1)), name="back")
    )
    squares = PointClouds(library).squared_distances(np.array([30]))[0]
    assert np.allclose(library.rotations[30], library.rotations[-31])
    assert squares[30 + PERIOD] < 0.002**2
    assert squares[-31] > GOOD_DISTANCE**2


def test_a_blend_is_long_while_the_clips_agree_and_short_where_they_part():
    parting = take("parting")
    arm = FIGURE_SKELETON.roles["upper_arm.L"]
    angles = 0.3 * np.maximum(np.abs(np.arange(72) - 36) - 3, 0).clip(0, 5)
    lift = quaternions.from_axis_angle((1, 0, 0), angles)
    parting.rotations[:, arm] = quaternions.multiply(lift, parting.rotations[:, arm])
    library = library_of(take("one"), take("same"), parting)
    wanted = links(
        library, ("one", 36, "same", 36), ("one", 36, "parting", 36), ("one", 4, "same", 4)
    )
    assert choose_blend_lengths(library, wanted).halves.tolist() == [7, 3, 4]


def test_a_blend_keeps_momentum_and_adds_no_jolt(gaits):
    library, found = gaits
    clip = transition_clip(library, found, best_rows(library, found)["walk", "run"], 12)
    speeds = length(np.diff(clip.root, axis=0)) * clip.fps
    walk, run = (library.speeds[library.firsts[library.names.index(n)]] for n in ("walk", "run"))
    assert (speeds[0], speeds[-1]) == pytest.approx((walk, run), rel=0.02)
    assert -1e-3 < np.diff(speeds).min() < np.diff(speeds).max() < (run - walk) / 3
    assert (
        jerk(FIGURE_SKELETON, clip).max()
        < 1.2 * jerk(FIGURE_SKELETON, generated("run", laps=2)).max()
    )


def test_a_ban_takes_one_direction_of_one_pair(gaits):
    found, _ = edited(gaits, **{"from": "walk", "to": "run", "ban": True})
    before = pairs(*gaits)
    assert {("walk", "run"), ("run", "walk")} <= set(before)
    assert pairs(gaits[0], found) == [pair for pair in before if pair != ("walk", "run")]


@pytest.mark.parametrize(
    "keys", [{"leave": 30}, {"enter": 5}, {"frames": 20}, {"leave": 30, "enter": 5, "frames": 8}]
)
def test_a_moved_or_lengthened_transition_replaces_the_others(gaits, keys):
    found, (made,) = edited(gaits, **{"from": "stroll", "to": "run", **keys})
    assert pairs(gaits[0], found).count(("stroll", "run")) == 1
    assert asdict(made).items() >= keys.items()


def test_the_end_that_an_edit_leaves_open_is_chosen_to_match(gaits):
    _, (made,) = edited(gaits, **{"from": "stroll", "to": "walk", "leave": PERIOD + 6})
    assert made.enter == 6


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"to": "rnu"}, "'rnu', which is not one of the clips.*run"),
        ({"leave": 1}, "frame 1 of 'stroll'. Choose a frame from 3 to 70"),
        ({"frames": 200}, "'stroll' is too short"),
        ({"frames": 0}, "transition 1: 'frames'"),
        ({"lenght": 4}, "'lenght' is not a key"),
    ],
)
def test_a_bad_edit_says_what_would_do(gaits, keys, cause):
    with pytest.raises(UserError, match=cause):
        edited(gaits, **{"from": "stroll", "to": "run", **keys})


def test_the_cache_is_used_until_the_motion_changes_and_may_be_damaged(tmp_path):
    def looked_up(library, folder=tmp_path):
        """The transitions, and whether a search was needed."""
        searched = next(cached_transitions(library, folder), None) is not None
        return finish(cached_transitions(library, folder)).targets.tolist(), searched

    clips = [take(str(first), frames=160, first=first) for first in range(10)]
    library = library_of(*clips)
    targets, searched = looked_up(library)
    assert targets and searched
    assert looked_up(library) == (targets, False)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:200])
    assert looked_up(library) == (targets, True)
    assert looked_up(library, file / "not a folder") == (targets, True)
    clips[3].hips[50] += 0.01
    assert looked_up(library_of(*clips))[1]


def test_real_takes_beat_a_fixed_cross_fade(scene):
    takes = ("02_01", "02_03", "07_04", "08_01", "09_01", "16_11", "16_17", "16_35")
    files = [next((reference.shared() / "data/mocap").glob(f"{each}*")) for each in takes]
    gains = {}
    with CharacterLoader(scene) as loader:
        figure = loader.character(None)
        for fps in (120, 24):
            clips = load(loader, files, figure, fps).values()
            figures = against_cross_fade(figure.skeleton, clips)
            gains[fps] = {name: fixed / ours for name, (fixed, ours) in figures.items()}
    assert min(gains[120].values()) >= 2, gains
    assert min(gains[24][SLIDE], gains[24][ADDED]) >= 2, gains
    # Ten frames are long at this rate, so both peaks are mostly the capture's own footfalls.
    assert gains[24][PEAK] >= 1, gains
