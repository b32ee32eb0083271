"""Shot length follows the action, and cuts fall on movement."""

import numpy as np
import pytest
import sets
from cues import Run, Sit, Stand, Walk

from autodirector import api


@pytest.fixture(scope="module")
def stroll_then_dash():
    scene = sets.fresh(34)
    zigzag = [(3 * (n % 2), -26 - 5 * n) for n in range(1, 10)]
    sets.person("Anna", [Walk([(0, -26)]), Run(zigzag)], (0, 0), (0, -1))
    return api.direct(scene)


def seconds(shots):
    return np.array([shot.end + 1 - shot.start for shot in shots]) / 24


def test_a_stroll_is_held_and_a_dash_is_cut_quickly(stroll_then_dash):
    stroll = seconds(shot for shot in stroll_then_dash.shots if shot.end < 21 * 24)
    dash = seconds(shot for shot in stroll_then_dash.shots if shot.start > 21 * 24)
    assert stroll.max() > 8 and len(dash) >= 4
    assert np.median(stroll) > 2.5 * np.median(dash)


def test_a_cut_near_a_movement_falls_inside_it():
    scene = sets.fresh(24)
    sets.person("Anna", [Stand(6.3), Sit(7.1), Stand(12)], (0, 0), (0, -1))
    film = api.direct(scene)
    moves = [event for event in film.events if event.kind in ("sit", "stand")]
    assert any(move.start < shot.start <= move.frame for move in moves for shot in film.shots)
