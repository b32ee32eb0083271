import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from autodirector.maths.arrays import runs
from autodirector.maths.filters import smooth
from autodirector.maths.keyframes import fit_keys

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@seeded
@given(st.integers(0, 999), st.integers(1, 200), st.integers(-50, 1001))
def test_fitted_keys_stay_within_the_tolerance(seed, count, first):
    values = smooth(np.random.default_rng(seed).normal(size=(count, 2)), 8)
    keys = fit_keys(first, values, 0.01, handle=3)
    assert np.abs(keys.at(first + np.arange(count)) - values).max() <= 0.01 + 1e-9
    assert (keys.frames[0], keys.frames[-1]) == (first - 3, first + count + 2)
    assert len(keys.frames) <= 3 + count / 6


@seeded
@given(st.lists(st.booleans()))
def test_runs_are_exactly_the_true_flags(flags):
    found = [index for run in runs(np.array(flags, bool)) for index in run]
    assert found == [index for index, flag in enumerate(flags) if flag]


def test_smoothing_can_leave_steady_travel_alone():
    line = np.arange(40.0)[:, None] * (1, 2)
    assert np.allclose(smooth(line, 6, keep_slope=True), line)
