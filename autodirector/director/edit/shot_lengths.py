"""The cost of a shot's length, against the length that its picture and the action ask for."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...model.settings import Settings
from ...model.shots import SIZES
from ..events.idiom_facts import Situations
from ..shots.candidates import ShotCandidate
from ..shots.idioms import idiom_tempo

RHYTHM = 3.6  # the cost of a shot e times longer or shorter than is typical
# The share of that for a shot of the action: long and still, long and following, or short.
MASTER_RHYTHM, FOLLOWING_RHYTHM, INSERT_RHYTHM = 0.18, 0.61, 0.43
# Powers on the length factors that are under 1 and over: for shots of actors, and for those of the
# action as a whole, which are patient anyway.
CONTRASTS = (1, 1), (0.45, 0)
LEAD_POWER = 6  # on interest, so that the actor who matters most sets the rhythm
# A wide picture takes longer to read than a face does: a factor on the length, for each size.
READING_TIMES = dict(zip(SIZES, (1.4, 1.35, 1.05, 0.9, 0.75, 0.6, 0.55, 0.5), strict=True))
LAST_SHOT_SHARE = 0.7  # of a typical shot: the end of the film may cut a long hold down to this
BAD_LENGTH = 400.0  # outside the user's limits


class ShotLengths:
    """Candidates fall into a few kinds that cost alike, so each kind is worked out once."""

    def __init__(
        self, candidates: list[ShotCandidate], situations: Situations, settings: Settings
    ) -> None:
        self._settings, self._seconds = settings, situations.cut_frames / situations.world.rate
        self._elapsed = np.array([_shots_elapsed(situations, settings, each) for each in CONTRASTS])
        self._spoken = np.r_[0, np.cumsum(_lead_is_in_focus(situations))]
        traits = [
            (
                bool(each.rail),
                1 if each.rail else READING_TIMES[each.setup.size],
                FOLLOWING_RHYTHM if each.rail and each.rail.follows else MASTER_RHYTHM,
                not each.fixed,
            )
            for each in candidates
        ]
        kinds, numbers = np.unique(traits, axis=0, return_inverse=True)
        self._kinds = numbers.ravel()
        whole, self._reading, shares, self._timed = kinds.T[..., None]  # each is [kind, 1]
        self._whole = whole > 0
        self._patience = np.minimum(shares * idiom_tempo(settings) ** 2, 1)

    def costs(self, candidates: Array, starts: Array, stop: int) -> Array:
        """[candidate, start]: of using each from its cut points `starts` up to `stop`."""
        settings, seconds, whole = self._settings, self._seconds, self._whole
        cuts = np.arange(starts.min(), stop)
        lengths = seconds[stop] - seconds[cuts]
        # The lines time a dialogue.
        free = 1 - (self._spoken[stop] - self._spoken[cuts]) / (stop - cuts)
        clock = whole.astype(int)
        shots = self._elapsed[clock, stop] - self._elapsed[clock, cuts]
        usual = lengths / shots * self._reading**free
        left = np.maximum(seconds[-1] - seconds[cuts], LAST_SHOT_SHARE * settings.typical_shot_s)
        usual = np.minimum(usual, np.minimum(left, seconds[-1]))
        # Cuts cost something, and so does a picture that is held, so extremes are pressed harder.
        urgency = settings.typical_shot_s / usual
        urgency = np.maximum(urgency, np.where(whole, 1, urgency**-free))
        costs = RHYTHM * urgency * np.log(lengths / usual) ** 2
        costs *= np.where(whole, np.where(lengths > usual, self._patience, INSERT_RHYTHM), 1)
        too_long = lengths > settings.max_shot_s + 1e-6
        costs += BAD_LENGTH * ((lengths < settings.min_shot_s - 1e-6) | too_long)
        cells = self._kinds[candidates, None] * len(cuts) + (starts - cuts[0])
        result: Array = (costs * self._timed).take(cells)
        return result


def _shots_elapsed(
    situations: Situations, settings: Settings, powers: tuple[float, float]
) -> Array:
    """[cut point]: time from the start, counted in shots of the length that the action asks for."""
    weights = (situations.interest / np.maximum(situations.interest.max(), 1e-6)) ** LEAD_POWER
    factors = np.average(np.log(situations.length_factors), axis=1, weights=weights + 1e-30)
    usual = np.clip(
        settings.typical_shot_s * np.exp(np.where(factors < 0, *powers) * factors),
        settings.min_shot_s,
        settings.max_shot_s,
    )
    steps = np.diff(situations.cut_frames) / situations.world.rate
    result: Array = np.r_[0, np.cumsum(steps / usual[:-1])]
    return result


def _lead_is_in_focus(situations: Situations) -> Array:
    """[cut point]"""
    leads = situations.interest.argmax(axis=1)
    result: Array = situations.focus_seconds[np.arange(len(leads)), leads] > 0
    return result
