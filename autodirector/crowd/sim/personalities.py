"""What makes one agent behave unlike the next."""

from __future__ import annotations

import numpy as np

from ...maths.random_streams import random_stream
from ..spawn.groups import SpawnedGroup

FIRST_MOOD_S, MOOD_S = 5, (2, 7)  # how long a mood lasts
FACING_ERROR_RAD = 0.2


class Personalities:
    """Each agent's random traits, from 0 to 1, and its changing mood. A party is of one mind."""

    def __init__(self, spawned: SpawnedGroup) -> None:
        group, self._leaders = spawned.group, spawned.companies.leaders
        traits = random_stream(group.seed, group.name, "traits").random((len(self._leaders), 6))
        traits = traits[self._leaders].T
        self.temper, self.mood, self._mood_ends = traits[0], traits[1], FIRST_MOOD_S * traits[2]
        self.bias, self.sway = 2 * traits[3] - 1, traits[4]  # the bias is to a side, from -1 to 1
        self.heading = 2 * np.pi * traits[5]
        self._random = random_stream(group.seed, group.name, "moods")

    def update_moods(self, seconds: float) -> None:
        changed = self._mood_ends < seconds
        self.mood[changed] = self._random.random(changed.sum())
        self._mood_ends[changed] = seconds + self._random.uniform(*MOOD_S, changed.sum())
        self.mood[:] = self.mood[self._leaders]
