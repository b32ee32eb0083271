"""The crowds in a scene, as a new crowd and the director need to know them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..model.take import SITTING, Extras
from ..model.tracks import ACTIONS, Tracks
from .crowd import stored_frames, stored_groups, stored_tracks

ARMS = 1.45  # how far a moving body reaches, over its radius


def standing_groups(scene: Any) -> dict[str, dict[str, Any]]:
    """Each group's document, leaving out the preview of a transition."""
    return {
        name: document for name, document in stored_groups(scene).items() if "recipe" in document
    }


def tracks_over(scene: Any, name: str, frames: range) -> Tracks:
    """A group on these frames. Outside those it was made for, it holds still."""
    tracks, made_for = stored_tracks(scene, name), stored_frames(scene, name)
    if made_for == frames:
        return tracks
    rows = np.clip(np.array(frames) - made_for.start, 0, len(made_for) - 1)
    return replace(
        tracks,
        places=tracks.places[rows],
        headings=tracks.headings[rows],
        actions=tracks.actions[rows],
        tilts=None if tracks.tilts is None else tracks.tilts[rows],
    )


def read_extras(scene: Any, frames: range) -> Extras | None:
    groups, sizes = [], []
    for name, document in standing_groups(scene).items():
        if len(tracks := tracks_over(scene, name, frames)):
            groups.append(tracks)
            sizes.append(np.array(document["sizes"])[tracks.characters] * tracks.scales[:, None])
    if not groups:
        return None
    radii, heights = np.concatenate(sizes).T[:2].astype(np.float32)
    places, headings, actions = (
        np.concatenate([getattr(tracks, table) for tracks in groups], axis=1)
        for table in ("places", "headings", "actions")
    )
    usual = heights * np.where((actions == ACTIONS.index("sit")).mean(axis=0) > 0.5, SITTING, 1)
    names = tuple((tracks.group, tracks.numbers) for tracks in groups)
    return Extras(places, ARMS * radii, usual, heights, headings, actions, names)
