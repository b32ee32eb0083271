"""Clips of the built-in figure, cut and changed to order."""

from dataclasses import replace

import numpy as np
from clip_rigs import generated

from autodirector.animation.clip_editing import slice_clip
from autodirector.animation.motion_graph.build import build_clip_library
from autodirector.animation.motion_graph.library import ClipLibrary
from autodirector.animation.motion_graph.transitions import Transitions
from autodirector.core.progress import finish
from autodirector.maths.arrays import runs
from autodirector.model.clips import LABELS
from autodirector.procedural.figure.source_clips import FIGURE_SKELETON


def take(name, of="walk", frames=72, first=0, label=None):
    """Part of a loop played over and over, as a take that does not loop."""
    clip = slice_clip(generated(of, laps=8), slice(first, first + frames))
    labels = clip.labels if label is None else np.full(frames, LABELS.index(label))
    return replace(clip, name=name, labels=labels)


def library_of(*clips):
    return ClipLibrary(FIGURE_SKELETON, [generated(c) if isinstance(c, str) else c for c in clips])


def gathered(*clips, **options):
    """The library, its transitions, and which of those are edits."""
    return finish(
        build_clip_library(
            FIGURE_SKELETON, library_of(*clips).clips, **{"blends": False, **options}
        )
    )


def links(library, *rows, half=2, distance=0.01):
    """Transitions made by hand, each as (clip, frame, clip, frame)."""
    ends = [
        [library.firsts[library.names.index(row[at])] + row[at + 1] for row in rows]
        for at in (0, 2)
    ]
    return Transitions(*np.array(ends), np.full(len(rows), half), np.full(len(rows), distance))


def pairs(library, found):
    """The names of the two clips of each transition."""
    names = np.array(library.names)[library.clip_of]
    return list(zip(names[found.sources], names[found.targets], strict=True))


def doings(clip):
    """(label, seconds) for each stretch, in order."""
    stretches = [
        (run.start, label, len(run) / clip.fps)
        for number, label in enumerate(LABELS)
        for run in runs(clip.labels == number)
    ]
    return [(label, seconds) for _, label, seconds in sorted(stretches)]
