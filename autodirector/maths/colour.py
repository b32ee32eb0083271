"""Perceived colour, from linear RGB."""

from __future__ import annotations

import numpy as np

from .arrays import Array

LUMINANCE = np.array((0.2126, 0.7152, 0.0722))
# Björn Ottosson's OKLab: to cone responses, and from their cube roots to lightness and two hues.
RGB_TO_CONES = np.array(
    [
        (0.41222147, 0.53633254, 0.05144599),
        (0.2119035, 0.68069955, 0.10739696),
        (0.08830246, 0.28171884, 0.6299787),
    ]
)
CONES_TO_OKLAB = np.array(
    [
        (0.21045426, 0.79361779, -0.00407205),
        (1.9779985, -2.42859221, 0.45059371),
        (0.02590404, 0.78277177, -0.80867577),
    ]
)


def oklab(colours: Array) -> Array:
    """[..., 3], in which distance is how unlike two colours look. White has lightness 1."""
    result: Array = np.cbrt(np.clip(colours, 0, 1) @ RGB_TO_CONES.T) @ CONES_TO_OKLAB.T
    return result


def lightness(colours: Array) -> Array:
    """[...]: from 0 for black to 1 for white, in even steps to the eye."""
    result: Array = np.cbrt(np.clip(colours @ LUMINANCE, 0, 1))
    return result
