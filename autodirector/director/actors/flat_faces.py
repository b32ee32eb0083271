"""Finds the side from which text, a drawing or a cut-out reads."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import UP, Array, cross, dot, length, min_max, transform, unit
from ...model.actor import Actor, FlatFace
from ...model.scene_sample import SampledObject
from .measurement import next_present_frames

MIN_TEXT_SIZES = 0.5  # lettering this long makes a sign of its actor. A number plate does not
# Thickness over the shorter side of the face, for any object and for a drawing.
MAX_THICKNESS, MAX_DRAWING_THICKNESS = 0.15, 0.5
MIN_JOINED, MAX_JOINED_THICKNESS = 3, 0.08  # of so many pieces, a puppet is thinner than a tool
MAX_CARD_LENGTH = 5  # over its width. Any longer, and it is a plank
# A card leans less than this, and keeps its top up, on that share of its frames.
MAX_LEAN_SIN, TOP_UP_COS, STANDING_SHARE = 0.5, 0.7, 0.9


def find_flat_face(
    actor: Actor, parts: Sequence[SampledObject], rows: Array | slice, past: slice, scale: float
) -> FlatFace | None:
    """`rows` are the frames whose poses the actor has, and `scale` turns units into metres."""
    seen = np.flatnonzero(actor.present[past])
    if not len(seen):
        return None
    texts = [part for part in parts if part.flat_kind == "text" and part.has_geometry]
    solids = [part for part in parts if part.has_geometry]
    longest = max(texts, key=_length, default=None)
    lettered = len(texts) == len(solids) or (
        sum(map(_length, texts)) * scale > MIN_TEXT_SIZES * actor.size
    )
    if longest and lettered and not (actor.limbs or actor.grain):
        return _text_face(longest, len(actor.present), rows)
    if actor.grain or any(part.simulated for part in parts):
        return None
    drawn = bool(solids) and all(part.flat_kind == "drawing" for part in solids)
    card = None if actor.limbs and not drawn else _card_face(actor, seen, drawn, len(solids))
    return _text_face(longest, len(actor.present), rows) if card and longest else card


def _length(text: SampledObject) -> float:
    """Its longest side when it is largest, in scene units."""
    if text.changing:
        return float(np.diff(text.changing.bounds, axis=1).max())
    ends = [transform(matrix, np.array(min_max(mesh.vertices, 0))) for mesh, matrix in text.shapes]
    sides = np.ptp(np.concatenate(ends), axis=0)
    return float((length(text.poses[..., :3].swapaxes(1, 2)) * sides).max())


def _text_face(text: SampledObject, frames: int, rows: Array | slice) -> FlatFace | None:
    """It reads from the side on which its X runs to the right and its Y up, even if mirrored."""
    poses = np.broadcast_to(text.poses, (frames, 3, 4))[rows].astype(float)
    along, up = unit(poses[..., 0]), unit(poses[..., 1])
    normal = cross(along, up)
    if not (valid := length(normal) > 1e-3).any():
        return None
    held = next_present_frames(valid)
    return FlatFace(unit(normal)[held], up[held], two_sided=False)


def _card_face(actor: Actor, seen: Array, drawn: bool, pieces: int) -> FlatFace | None:
    typical = actor.hull.points(seen[np.linspace(0, len(seen) - 1, 9).astype(int)])
    thick, short, long = np.median(np.ptp(typical @ _principal_axes(typical), axis=1), axis=0)
    thickest = MAX_THICKNESS if pieces < MIN_JOINED else MAX_JOINED_THICKNESS
    if thick >= (MAX_DRAWING_THICKNESS if drawn else thickest) * short:
        return None
    normal = _principal_axes(actor.hull.points(slice(None)))[..., 0]
    if not drawn:
        axes = actor.hull.main_axes()[seen]
        top_up = dot(axes[..., 2], axes[0, :, 2]) > TOP_UP_COS
        standing = top_up & (np.abs(normal[seen, 2]) < MAX_LEAN_SIN)
        if long > MAX_CARD_LENGTH * short or standing.mean() < STANDING_SHARE:
            return None
    # It keeps to one side, which at first is the front by Blender's convention, or the top.
    flips = np.r_[dot(normal[0], np.array((0.01, -1, 0.5))), dot(normal[1:], normal[:-1])]
    normal = normal * np.cumprod(np.where(flips < 0, -1, 1))[:, None]
    top = np.where(np.abs(normal[:, 2:]) < 0.99, UP, (0.0, 1.0, 0.0))
    return FlatFace(normal, unit(top - dot(top, normal)[:, None] * normal), two_sided=True)


def _principal_axes(points: Array) -> Array:
    """[frame, 3, axis], thinnest first, of points [frame, point, 3]."""
    offsets = (points - points.mean(axis=1, keepdims=True)).astype(float)
    axes: Array = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1]
    return axes
