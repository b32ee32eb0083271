"""For Check: a dark face, a lost outline or a visible edge that another camera would mend."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import Array, length, rotate_z, runs
from ..camera.poses import CameraPoses
from ..scoring.action_views import ground_share
from ..scoring.picture import Picture, SceneLook
from ..scoring.picture_terms import MERGING_DISTANCES
from .checked_shot import ShotView

STEP_S, MIN_FAULT_S, TURNS = 0.25, 1.0, 12
# Each measure where it is a fault, and where it is clearly none.
FACE_LIGHTNESS, MERGED_SHARE, EDGE_SHARE = (0.22, 0.4), (0.8, 0.35), (0.2, 0.0)
WIDE_GROUND_SHARE = 0.45  # of the way round a thing
FACE_COSINE = 0.2  # of the angle from the front, within which there is a face to be seen


def picture_faults(view: ShotView, look: SceneLook) -> Iterator[tuple[str, range]]:
    """The kind of each fault and its rows. There are none in a scene that is not lit yet."""
    if not (look.shading and view.cast):
        return
    step, index = view.world.count(STEP_S), view.cast[0]
    rows, motion = np.arange(0, len(view.frames), step), view.tree.motions[index]
    frames, poses, actor = view.frames[rows], view.poses[rows], motion.actor
    # The same camera, turned round its subject. The first is the one that was shot.
    turns, eyes = np.linspace(0, 2 * np.pi, TURNS, endpoint=False)[:, None], actor.eye[frames]
    arms, axes = rotate_z(poses.positions - eyes, turns), rotate_z(poses.axes, turns[..., None])
    picture = Picture(look, CameraPoses(eyes + arms, axes, poses.half_views[None]), frames, index)
    ends, on = np.broadcast_to(eyes, arms.shape).reshape(-1, 3), np.tile(frames, TURNS)
    usable = view.occlusion.line_of_sight(on, ends + arms.reshape(-1, 3), ends, (index,))
    usable = usable.reshape(TURNS, -1) & actor.present[frames]
    usable &= view.sight_lines(index)[rows].in_frame[:, 0]
    ahead = (arms * motion.forward[frames]).sum(axis=2) / np.linalg.norm(arms, axis=2)
    faces = (ahead > FACE_COSINE) & bool(actor.head) & (not view.shot.silhouette)
    # Behind a thing, the far end of the ground passes for a horizon, as it does when directing.
    ground = picture.edges["ground" if actor.head else "near_ground"]
    edges = ground + picture.edges["walls"] + picture.edges["flats"]
    edges = edges * (bool(actor.head) or _is_on_wide_ground(view, frames))
    # Each has the cameras that count. One that loses the face mends no outline.
    measures: dict[str, tuple[Array, tuple[float, float], Array]] = {
        "dark_face": (-picture.face_lightness, (-FACE_LIGHTNESS[0], -FACE_LIGHTNESS[1]), faces),
        "lost_outline": (picture.merged_share(MERGING_DISTANCES), MERGED_SHARE, faces | ~faces[0]),
        "set_edge": (edges, EDGE_SHARE, usable),
    }
    for kind, (measure, (bad, good), counts) in measures.items():
        mendable = ((measure <= good) & counts & usable).any(axis=0)
        faulty = (measure[0] >= bad) & counts[0] & usable[0] & mendable
        for run in runs(faulty, 1, min(round(MIN_FAULT_S / STEP_S), len(rows))):
            yield kind, range(rows[run.start], min(run.stop * step, len(view.frames)))


def _is_on_wide_ground(view: ShotView, frames: Array) -> bool:
    """Of the lead's whole subject."""
    parts = next(each.parts for each in view.tree.subjects if view.cast[0] in each.parts)
    points = np.hstack([view.world.actors[part].hull.points(frames) for part in parts])
    centres = points.mean(axis=1)
    spreads = np.sqrt((length(points - centres[:, None]) ** 2).mean(axis=1))
    return ground_share(view.world, centres, spreads) > WIDE_GROUND_SHARE
