"""How keys move when a strip changes its length."""

import numpy as np
import pytest

from autodirector.director.edit.strip_layout import retime_keys


@pytest.mark.parametrize(
    ("frames", "values", "new", "expected"),
    [
        ([0, 15], [0, 1], range(5, 45), [5, 20]),  # longer than half of the strip
        ([0, 19], [0, 1], range(40), [0, 39]),  # all of it
        ([0, 8, 12, 20], [0, 1, 1, 0], range(10), [0, 4, 6, 10]),  # they would cross
    ],
)
def test_long_fades(frames, values, new, expected):
    assert retime_keys(np.array(frames), np.array(values), range(20), new).tolist() == expected
