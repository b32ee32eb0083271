"""A scene's frame rate as an exact fraction."""

from __future__ import annotations

from fractions import Fraction

NTSC = Fraction(1000, 1001)
NTSC_TOLERANCE = 3e-4  # relative: 23.97 and 23.98 both mean 24000/1001, and 24 is 1e-3 from it
MAX_DENOMINATOR = 1000  # drops the noise of a base that is stored as a float32


def exact_rate(fps: int, fps_base: float) -> Fraction:
    """Frames a second, from Blender's two numbers. A rounded NTSC rate becomes the true one."""
    rate = fps / Fraction(fps_base)
    plain, ntsc = rate.limit_denominator(MAX_DENOMINATOR), round(rate / NTSC) * NTSC
    return ntsc if plain.denominator > 1 and abs(ntsc / rate - 1) < NTSC_TOLERANCE else plain
