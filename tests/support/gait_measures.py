"""How much feet slide and joints jerk, for automatic transitions and for a plain cross-fade."""

from itertools import permutations

import numpy as np

from autodirector.animation.kinematics import sole_points, world_pose
from autodirector.animation.motion_graph.build import build_clip_library
from autodirector.animation.motion_graph.graph import MotionGraph
from autodirector.animation.motion_graph.join import transition_clip
from autodirector.animation.motion_graph.library import Playback
from autodirector.animation.motion_graph.search import transition_playback
from autodirector.animation.motion_graph.transition_edits import best_transition, blendable_frames
from autodirector.animation.motion_graph.transitions import PointClouds
from autodirector.core.progress import finish
from autodirector.model.clips import LABELS

FIXED_FRAMES, MARGIN = 10, 3
SLIDE, PEAK, ADDED = "foot slide, m/s", "peak joint acceleration, m/s2", "added by the blend, m/s2"
GAITS = [LABELS.index(label) for label in ("walk", "turn", "run")]


def slide(skeleton, clip):
    """[frame]: in m/s, the slowest point of whichever sole is on the ground; else 0."""
    points = sole_points(skeleton, *world_pose(skeleton, clip)).reshape(len(clip), -1, 3)
    heights = points[..., 2] - clip.root[:, 2:]
    speeds = np.linalg.norm(np.diff(points[..., :2], axis=0), axis=2) * clip.fps
    down = np.maximum(heights[1:], heights[:-1]) < 0.03
    return np.nan_to_num(np.where(down, speeds, np.inf).min(axis=1), posinf=0)


def jerk(skeleton, clip):
    """[frame]: the largest acceleration of any joint, in m/s2."""
    changes = np.diff(world_pose(skeleton, clip)[0], 2, axis=0)
    return np.linalg.norm(changes, axis=2).max(axis=1) * clip.fps**2


def cross_fade(library, source, target):
    """The last frames of one clip fade evenly into the first of the next."""
    offsets = np.arange(-MARGIN, FIXED_FRAMES + MARGIN + 1)
    last = library.firsts[source] + library.spans[source]
    leaving = library.later(np.array([last]), offsets - FIXED_FRAMES)
    entering = library.later(library.firsts[[target]], offsets)
    return Playback(leaving * 1.0, entering * 1.0, np.clip(offsets / FIXED_FRAMES, 0, 1))


def against_cross_fade(skeleton, clips):
    """(cross-fade, automatic): means over every ordered pair of walks and runs, round the blend.

    Both start from the same cleaned clips, and both carry the root on without a jump. What a blend
    adds is how far its peak is above the higher peak of its two clips, on the frames that it plays.
    """
    gaits = [c for c in clips if np.isin(c.labels, GAITS).mean() > 0.95 and len(c) > c.fps]
    library = finish(build_clip_library(skeleton, gaits, blends=False))[0]
    own_jerks = np.concatenate([np.pad(jerk(skeleton, clip), 1) for clip in library.clips])

    def measured(clip, playback):
        peak = jerk(skeleton, clip).max()
        played = np.r_[playback.leaving[1:-1], playback.entering[1:-1]].astype(int)
        return slide(skeleton, clip).mean(), peak, max(peak - own_jerks[played].max(), 0)

    clouds, figures = PointClouds(library), []
    for pair in permutations(range(len(gaits)), 2):
        ends = [blendable_frames(library, clip, FIXED_FRAMES // 2) for clip in pair]
        best, fixed = best_transition(library, clouds, *ends), cross_fade(library, *pair)
        ours = (
            transition_clip(library, best, 0, MARGIN),
            transition_playback(MotionGraph(library, best), 0, MARGIN, MARGIN),
        )
        figures.append([measured(library.play("fade", fixed), fixed), measured(*ours)])
    return dict(zip((SLIDE, PEAK, ADDED), np.mean(figures, axis=0).T, strict=True))
