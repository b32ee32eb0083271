"""The crowds in a scene, as a new crowd and the director need to know them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..model.progress import Progress, Work
from ..model.take import SITTING, Extras
from ..model.tracks import ACTIONS, Tracks
from .crowd import stored_frames, stored_groups, stored_tracks
from .timing import stretch_of

ARMS = 1.45  # how far a moving body reaches, over its radius


def standing_groups(scene: Any) -> dict[str, dict[str, Any]]:
    """Each group's document, leaving out the preview of a transition."""
    return {
        name: document for name, document in stored_groups(scene).items() if "recipe" in document
    }


def tracks_over(scene: Any, name: str, frames: range) -> Tracks:
    """On these scene frames."""
    made_for = stored_frames(scene, name)
    return stored_tracks(scene, name).played(frames, made_for, stretch_of(scene).speed)


def read_extras(scene: Any, frames: range) -> Work[Extras | None]:
    groups, sizes = [], []
    for name, document in standing_groups(scene).items():
        yield Progress("Reading the crowd", 0)
        if len(tracks := tracks_over(scene, name, frames)):
            groups.append(tracks)
            sizes.append(np.array(document["sizes"])[tracks.characters] * tracks.scales[:, None])
    if not groups:
        return None
    yield Progress("Reading the crowd", 1)
    radii, heights = np.concatenate(sizes).T[:2].astype(np.float32)
    places, headings, actions = (
        np.concatenate([getattr(tracks, table) for tracks in groups], axis=1)
        for table in ("places", "headings", "actions")
    )
    usual = heights * np.where((actions == ACTIONS.index("sit")).mean(axis=0) > 0.5, SITTING, 1)
    names = tuple((tracks.group, tracks.numbers) for tracks in groups)
    return Extras(places, ARMS * radii, usual, heights, headings, actions, names)
