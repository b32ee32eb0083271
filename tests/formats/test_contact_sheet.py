"""The layout of a contact sheet."""

import pytest

from autodirector.formats.contact_sheet import lay_out_sheet


@pytest.mark.parametrize("aspect", [9 / 16, 1, 16 / 9, 2.39])
@pytest.mark.parametrize("shots", [1, 2, 7, 40, 300])
@pytest.mark.parametrize("strip", [False, True])
def test_the_sheet_is_a_sane_size(shots, aspect, strip):
    grid = lay_out_sheet(shots, aspect, strip=strip, captioned=True)
    assert max(grid.size(shots)) < 12_000
    assert min(grid.picture) >= 150
