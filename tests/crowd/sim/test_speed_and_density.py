"""Agents slow down in a crowd as real walkers do."""

import sys

import pytest


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="PedPy 1.2 needs numpy 1")
@pytest.mark.once
def test_speed_against_density_is_that_of_real_walkers():
    import corridor

    samples = corridor.simulated()
    measured = {density: corridor.speed_at(samples, density) for density in corridor.REAL}
    assert measured == pytest.approx(corridor.REAL, abs=0.25)
