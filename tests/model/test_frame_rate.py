"""Exact frame rates, and what an EDL can and cannot hold."""

import re
from fractions import Fraction

import numpy as np
import pytest
import sets
from exports import clips_of

from autodirector import api
from autodirector.core.errors import UserError
from autodirector.formats.cut_lists import TIMECODE_RATES, Cut, CutList, write_edl
from autodirector.model.frame_rate import exact_rate

RATES = [
    (24, 1.001, "24000/1001"),
    (2997, 125, "24000/1001"),
    (24, 24 / 23.976, "24000/1001"),
    (24, 24 / 23.98, "24000/1001"),
    (2398, 100, "24000/1001"),
    (30, 1.001, "30000/1001"),
    (2997, 100, "30000/1001"),
    (60, 2.002, "30000/1001"),
    (60, 60 / 59.94, "60000/1001"),
    (120, 1.001, "120000/1001"),
    (60, 2, "30"),
    (3, 0.1, "30"),
    (25, 2, "25/2"),
    (25, 1.1, "250/11"),
    (999, 1, "999"),
]


@pytest.mark.parametrize(("fps", "base", "rate"), RATES)
def test_the_exact_rate(fps, base, rate):
    assert exact_rate(fps, float(np.float32(base))) == Fraction(rate)


def edit(fps=24, shots=3, speed=1.0):
    cuts = (Cut(f"sh{n}", 70 * n, 70 * n + 69, 70 * n, 70 * n + 69, speed) for n in range(shots))
    return CutList("A long title " * 9, Fraction(fps), tuple(cuts))


@pytest.mark.parametrize(
    ("fps", "shots"), [*((fps, 60) for fps in sorted(TIMECODE_RATES)), (24, 999)]
)
def test_an_edl_reads_back_at_every_rate_that_it_takes(tmp_path, fps, shots):
    (path := tmp_path / "a.edl").write_text(text := write_edl(edit(fps, shots)), newline="")
    assert clips_of(path, fps) == [(f"sh{n}", 70 * n, 70, 70 * n, 1) for n in range(shots)]
    assert re.findall(r"^\d+", text, re.M) == [f"{n + 1:03}" for n in range(shots)]
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"fps": 12}, "at 12 frames a second"),
        ({"fps": "25/2"}, "at 12.5 frames a second"),
        ({"shots": 1000}, "1000 shots, only for 999"),
        ({"speed": 50}, "'sh0', 50 times"),
    ],
)
def test_what_an_edl_cannot_hold_is_refused(how, cause):
    with pytest.raises(UserError, match=rf"{cause}.*Export \.otio"):
        write_edl(edit(**how))


@pytest.mark.parametrize(("fps", "base", "rate"), RATES[:7])
def test_a_scenes_cut_list_has_the_exact_rate(fps, base, rate):
    scene = sets.fresh(1, fps=fps, fps_base=base)
    sets.own_camera("A", 1)
    assert api.cut_list(scene).fps == Fraction(rate)
