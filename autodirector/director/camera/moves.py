"""Camera moves: positions over frames for a tripod, dolly, crane, orbit or tracking shot."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ...maths.arrays import Array, bearing, flat, from_bearing, length, transform
from ...maths.boxes import to_box_space
from .subject_tracks import SmoothedTrack

# At the middle of the movement slider. Shares are of the distance to the pivot.
DOLLY_SHARE_PER_S, CRANE_SHARE_PER_S, ORBIT_RADIANS_PER_S = 0.04, 0.05, 0.08


@dataclass(frozen=True, eq=False)
class CameraMounts:
    """The placements, lenses and moves of several cameras. Every field is [camera, ...]."""

    moves: Array  # names from `MOVES`
    origins: Array  # where it is on the key frame
    pivots: Array  # what it dollies toward or orbits
    speeds: Array  # signed; 1 is the usual speed of its move
    on_track: Array  # a track that follows the subject's own path, and not a straight offset
    lenses_mm: Array
    key_frames: Array

    def __getitem__(self, rows: Array | list[int]) -> CameraMounts:
        return CameraMounts(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.moves)

    def positions(self, track: SmoothedTrack, frames: Array, clock: Array | None = None) -> Array:
        """[camera, frame, 3]. `clock` retimes the moves that do not depend on the subject."""
        key, carrier = int(self.key_frames[0]), track.motion.actor.carrier
        travel = self.speeds[:, None] * ((frames if clock is None else clock) - key) / track.fps
        arms = self.origins - self.pivots
        places: Array = np.repeat(self.origins[:, None], len(frames), axis=1)
        if (rows := self.moves == "dolly").any():
            share = np.expm1(-DOLLY_SHARE_PER_S * travel[rows, :, None])
            places[rows] += flat(arms[rows, None]) * share
        if (rows := self.moves == "crane").any():
            places[rows, :, 2] -= CRANE_SHARE_PER_S * length(arms[rows, None]) * travel[rows]
        if (rows := self.moves == "orbit").any():
            around = from_bearing(bearing(arms[rows, None]) + ORBIT_RADIANS_PER_S * travel[rows])
            level = flat(arms[rows, None])
            places[rows] += around * length(level)[..., None] - level
        if carrier is not None:  # it rides in the lift or on the deck, with its subject
            local = to_box_space(carrier[key], places)
            local[self.moves == "track"] += track.own_glide[frames] - track.own_glide[key]
            return transform(carrier[frames], local)
        if (rows := (self.moves == "track") & ~self.on_track).any():
            places[rows] += track.glide[frames] - track.glide[key]
        if (rows := (self.moves == "track") & self.on_track).any():
            places[rows] = track.beside(frames, track.offsets(key, self.origins[rows]))
        return places
