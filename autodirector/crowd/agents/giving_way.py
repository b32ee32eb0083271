"""Breaks deadlocks: those who block a wedged agent step aside, and so do those behind them."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.nearby import direction, total
from .bodies import TICK_S, Bodies, Pairs

PATIENCE_S = 3.5
REACH_M = 0.3  # beyond touching
PASSED_ON = 0.75  # of a claim, from each to the next
WEAKEST = 0.25
MEMORY_S = 0.6
STEP_ASIDE = 0.4  # m/s


def give_way(bodies: Bodies, touching: Pairs, wanted: Array) -> Array:
    """`wanted`, changed for those who have to let somebody through."""
    insisting = (bodies.wedged > PATIENCE_S) & (bodies.pace > 0)
    if not (insisting.any() or bodies.claim.any()):
        return wanted
    yielding = np.abs(bodies.claim) > WEAKEST
    claims = np.where(yielding, bodies.claim, bodies.way * insisting)
    i, j = touching.i, touching.j
    beyond = -touching.offsets * direction(claims[j]).conj() * (1 / touching.gaps)
    blocks = (beyond.real > 0.1) & (touching.gaps < bodies.core[i] + bodies.core[j] + REACH_M)
    stands = bodies.pace[i] == 0
    blocks &= stands | ((bodies.way[i] * claims[j].conj()).real < -0.1)
    # One side has to win, and the same side all along the front: the earlier group.
    blocks &= yielding[j] | stands | (j < i)
    i, j, beyond = i[blocks], j[blocks], beyond[blocks]
    count = len(bodies)
    claim = total(i, claims[j] * PASSED_ON, count) / np.maximum(np.bincount(i, None, count), 1)
    aside = total(i, direction(claims[j]) * (beyond + 1j * np.sign(beyond.imag)), count)
    faded = bodies.claim * (1 - TICK_S / MEMORY_S)
    fresh = np.abs(claim) > np.maximum(np.abs(faded), WEAKEST)
    bodies.claim[:] = np.where(fresh, claim, faded * (np.abs(faded) > WEAKEST))
    bodies.retreat[fresh] = STEP_ASIDE * direction(aside[fresh])
    return np.where(bodies.claim != 0, bodies.retreat, wanted)
