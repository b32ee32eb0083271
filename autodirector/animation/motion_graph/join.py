"""Joins clips and actions into one performance, on the spot where they lead or along a path."""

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
from .transition_edits import Transition, best_transition, blendable_frames
from .transitions import MIN_BLEND_S, PointClouds, Transitions

ACTION_S = 2.0  # for an action with no length given
EDGE_S = 0.12
PATH_STEP_M = 0.05


def parse_request(library: ClipLibrary, text: str) -> PlayRequest:
    """A clip's name or a label, and after a colon how many seconds of it."""
    name, seconds = text.strip(), None
    if name not in library.names and ":" in name:
        name, _, number = (part.strip() for part in name.rpartition(":"))
        try:
            seconds = read_number(number, 0.1, 3600)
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
    passing = name.lower() in ("jump", "strike", "fall", "turn") and seconds is None
    return PlayRequest(fits, library.count(seconds or (0.7 if passing else ACTION_S)), once=passing)


def join_clips(
    library: ClipLibrary, found: Transitions, edits: Sequence[Transition], wanted: Sequence[str]
) -> Work[Clip]:
    wishes = [parse_request(library, text) for text in wanted]
    graph = MotionGraph(library, found + _bridges(library, wishes, edits))
    if (playback := (yield from search_graph(graph, SequenceGoal(library, wishes)))) is None:
        raise UserError(
            f"The clips have no way through {', '.join(wanted)}. "
            "Lift a ban, add a clip that links them, or ask for fewer seconds."
        )
    return lock_clip(library.skeleton, library.play(" + ".join(wanted), playback))


def _bridges(
    library: ClipLibrary, wishes: list[PlayRequest], edits: Sequence[Transition]
) -> Transitions:
    """However unlike two chosen clips are, there is a best way from the end of one to the next."""
    clouds, half = PointClouds(library), library.count(MIN_BLEND_S / 2)
    bridges = Transitions(*(np.zeros(0, int),) * 4)
    decided = {(edit.source, edit.target) for edit in edits}
    for pair in [*pairwise(wishes), *((wish, wish) for wish in wishes if not wish.once)]:
        clips = [int(np.bincount(library.clip_of[wish.fits]).argmax()) for wish in pair]
        ends = [blendable_frames(library, clip, half) for clip in clips]
        sources, targets = (
            frames[wish.fits[frames]] for frames, wish in zip(ends, pair, strict=True)
        )
        if len(sources) and len(targets) and tuple(library.names[c] for c in clips) not in decided:
            late, early = sources[-library.count(1) :], targets[: library.count(1)]
            bridges += best_transition(library, clouds, late, early)
            # What is played once may be short, and a blend deep inside it would smother it.
            if pair[0].once or pair[1].once:
                late = sources[-library.count(EDGE_S) :] if pair[0].once else late
                early = targets[: library.count(EDGE_S)] if pair[1].once else early
                bridges += best_transition(library, clouds, late, early)
    return bridges


def join_along_path(library: ClipLibrary, found: Transitions, gait: str, path: Array) -> Work[Clip]:
    """Along a line of points [point, 3], from the first to the last."""
    fits = parse_request(library, gait).fits & (library.speeds > 0.1 * library.skeleton.height)
    gone = np.r_[0, np.cumsum(length(flat(np.diff(path, axis=0))))]
    if not fits.any() or gone[-1] < 10 * PATH_STEP_M:
        raise UserError(f"Following a path takes a path of some length, and '{gait}' must travel.")
    marks = np.arange(0, gone[-1], PATH_STEP_M)
    line = smooth(np.stack([np.interp(marks, gone, axis) for axis in path.T], axis=1), 5, True)
    headings = smooth(np.unwrap(bearing(np.gradient(line, axis=0))), 5)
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
    before = (
        reach if library.loops[source] else min(reach, graph.starts[0] - library.firsts[source])
    )
    last = library.firsts[target] + library.spans[target]
    after = reach if library.loops[target] else min(reach, last - graph.ends[0] + 1)
    name = f"{library.names[source]} to {library.names[target]}"
    return lock_clip(
        library.skeleton, library.play(name, transition_playback(graph, 0, before, after))
    )
