"""Joins clips into one longer clip: a sequence of actions, or a gait along a path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...core.errors import UserError, suggestion
from ...core.progress import Work
from ...core.schema import read_number
from ...maths.arrays import Array, bearing, flat, length
from ...maths.filters import smooth
from ...model.clips import LABELS, Clip
from ..foot_lock import lock_clip
from .graph import MotionGraph
from .library import ClipLibrary
from .search import PathGoal, PlayRequest, SequenceGoal, search_graph, transition_playback
from .transition_edits import Transition, best_rows, best_transition, blendable_frames
from .transitions import MIN_BLEND_S, PointClouds, Transitions

ACTION_S = 2.0  # for an action with no length given
BRIEF_LABELS, BRIEF_S = ("jump", "strike", "fall", "turn"), 0.7  # these are played once
SECONDS_RANGE = 0.1, 3600
BRIDGE_S, EDGE_S = 1, 0.12  # how near its clips' ends a bridge is; and if one is played once
PATH_STEP_M, MIN_PATH_STEPS, PATH_BLUR_STEPS = 0.05, 10, 5
MIN_GAIT_SPEED = 0.1  # body heights a second
PREVIEW_S = 1.2  # of each clip, round the blend


def parse_request(library: ClipLibrary, text: str) -> PlayRequest:
    """Parse a clip's name or a label, with optional seconds after a colon: "walk:3"."""
    name, seconds = text.strip(), None
    if name not in library.names and ":" in name:
        name, _, number = (part.strip() for part in name.rpartition(":"))
        try:
            seconds = read_number(number, *SECONDS_RANGE)
        except ValueError as fault:
            raise UserError(f"In '{text}', the seconds {fault}") from None
    if name in library.names:
        clip = library.names.index(name)
        frames = library.count(seconds) if seconds else int(library.spans[clip]) + 1
        return PlayRequest(library.clip_of == clip, frames, once=seconds is None)
    present = [LABELS[label] for label in np.unique(library.labels)]
    if name.lower() not in present:
        hint = suggestion(name, [*library.names, *present])
        raise UserError(f"'{name}' is neither one of the clips nor something they do. {hint}")
    label = LABELS.index(name.lower())
    fits = (library.labels == label) | (library.activities == label)
    passing = name.lower() in BRIEF_LABELS and seconds is None
    seconds = seconds or (BRIEF_S if passing else ACTION_S)
    return PlayRequest(fits, library.count(seconds), once=passing)


def join_clips(
    library: ClipLibrary, found: Transitions, edits: Sequence[Transition], wanted: Sequence[str]
) -> Work[Clip]:
    """One clip that plays the `wanted` actions in order, with its feet locked."""
    requests = [parse_request(library, text) for text in wanted]
    graph = MotionGraph(library, found + _bridges(library, requests, edits))
    if (playback := (yield from search_graph(graph, SequenceGoal(library, requests)))) is None:
        raise UserError(
            f"The clips have no way through {', '.join(wanted)}. "
            "Lift a ban, add a clip that links them, or ask for fewer seconds."
        )
    return lock_clip(library.skeleton, library.play(" + ".join(wanted), playback))


def _bridges(
    library: ClipLibrary, requests: list[PlayRequest], edits: Sequence[Transition]
) -> Transitions:
    """The best transition, however poor, from the end of each requested clip to the next."""
    clouds, half = PointClouds(library), library.count(MIN_BLEND_S / 2)
    bridges = Transitions(*(np.zeros(0, int),) * 4)
    decided = {(edit.source, edit.target) for edit in edits}
    repeats = [(request, request) for request in requests if not request.once]
    for pair in [*pairwise(requests), *repeats]:
        clips = [int(np.bincount(library.clip_of[request.fits]).argmax()) for request in pair]
        sources, targets = (blendable_frames(library, clip, half) for clip in clips)
        sources, targets = sources[pair[0].fits[sources]], targets[pair[1].fits[targets]]
        if len(sources) and len(targets) and tuple(library.names[c] for c in clips) not in decided:
            late, early = sources[-library.count(BRIDGE_S) :], targets[: library.count(BRIDGE_S)]
            bridges += best_transition(library, clouds, late, early)
            # What is played once may be short, and a blend deep inside it would smother it.
            if pair[0].once or pair[1].once:
                late = sources[-library.count(EDGE_S) :] if pair[0].once else late
                early = targets[: library.count(EDGE_S)] if pair[1].once else early
                bridges += best_transition(library, clouds, late, early)
    return bridges


def join_along_path(library: ClipLibrary, found: Transitions, gait: str, path: Array) -> Work[Clip]:
    """One clip that follows `path` [point, 3] in a gait, with its feet locked."""
    fits = parse_request(library, gait).fits
    fits = fits & (library.speeds > MIN_GAIT_SPEED * library.skeleton.height)
    gone = np.r_[0, np.cumsum(length(flat(np.diff(path, axis=0))))]
    if not fits.any() or gone[-1] < MIN_PATH_STEPS * PATH_STEP_M:
        raise UserError(f"Following a path takes a path of some length, and '{gait}' must travel.")
    marks = np.arange(0, gone[-1], PATH_STEP_M)
    line = np.stack([np.interp(marks, gone, axis) for axis in path.T], axis=1)
    line = smooth(line, PATH_BLUR_STEPS, keep_slope=True)
    headings = smooth(np.unwrap(bearing(np.gradient(line, axis=0))), PATH_BLUR_STEPS)
    goal = PathGoal(library, fits, np.gradient(headings) / PATH_STEP_M, PATH_STEP_M)
    if (playback := (yield from search_graph(MotionGraph(library, found), goal))) is None:
        raise UserError(f"'{gait}' cannot be kept up for the whole path. Add a clip that loops.")
    clip = library.play(gait, playback)
    places = np.r_[0, np.cumsum(length(flat(np.diff(clip.root, axis=0))))]
    places *= marks[-1] / places[-1]
    root = np.stack([np.interp(places, marks, axis) for axis in line.T], axis=1)
    yaw = np.interp(places, marks, headings) + np.pi / 2
    return lock_clip(library.skeleton, replace(clip, root=root, yaw=yaw))


def transition_clip(library: ClipLibrary, found: Transitions, row: int, reach: int) -> Clip:
    """One transition, with up to `reach` frames of each clip round it."""
    graph = MotionGraph(library, found[[row]])
    source, target = library.clip_of[[graph.starts[0], graph.ends[0]]]
    first, last = library.firsts[source], library.firsts[target] + library.spans[target]
    before = reach if library.loops[source] else min(reach, graph.starts[0] - first)
    after = reach if library.loops[target] else min(reach, last - graph.ends[0] + 1)
    name = f"{library.names[source]} to {library.names[target]}"
    playback = transition_playback(graph, 0, before, after)
    return lock_clip(library.skeleton, library.play(name, playback))


def preview_clip(library: ClipLibrary, found: Transitions, source: str, target: str) -> Clip:
    """`transition_clip` for the best transition between two named clips."""
    for name in (source, target):
        if name not in library.names:
            raise UserError(f"'{name}' is not one of the clips. {suggestion(name, library.names)}")
    if (row := best_rows(library, found).get((source, target))) is None:
        raise UserError(
            f"There is no transition from '{source}' to '{target}': it is banned, or they are "
            "too unlike. To force one, list it under 'transitions'."
        )
    return transition_clip(library, found, row, library.count(PREVIEW_S))
