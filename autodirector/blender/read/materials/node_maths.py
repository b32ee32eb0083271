"""What Blender's Math, Vector Math and Mix nodes compute, and colour conversions, on arrays."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ....maths.arrays import Array, dot, length, unit

LUMINANCE = np.array((0.2126, 0.7152, 0.0722), np.float32)
SECOND_RADIATION_NM_K = 1.4388e7
PRIMARY_NM, WHITE_K = np.array((658.0, 550.0, 448.0)), 6500.0  # fitted to Cycles
Operation = Callable[[Array, Array, Array], Array]


def divide(a: Array, b: Array) -> Array:
    """Zero where `b` is."""
    return np.where(b != 0, a / np.where(b != 0, b, 1), 0)


def luminance(colours: Array) -> Array:
    """[..., 1]."""
    return colours if colours.shape[-1] == 1 else (colours @ LUMINANCE)[..., None]


def to_hsv(colours: Array) -> Array:
    red, green, blue = np.moveaxis(colours, -1, 0)
    value, spread = colours.max(axis=-1), np.ptp(colours, axis=-1)
    sixths = np.select(
        [value == red, value == green],
        [divide(green - blue, spread), 2 + divide(blue - red, spread)],
        4 + divide(red - green, spread),
    )
    return np.stack([sixths / 6 % 1, divide(spread, value), value], axis=-1)


def from_hsv(hue: Array, saturation: Array, value: Array) -> Array:
    """Each is [..., 1]."""
    sixths = (np.array((5, 3, 1)) + 6 * hue) % 6
    result: Array = value * (1 - saturation * np.minimum(sixths, 4 - sixths).clip(0, 1))
    return result


def blackbody(kelvins: Array) -> Array:
    """[..., 3] at a luminance of one: Planck's law at three wavelengths, against daylight."""
    exponents = SECOND_RADIATION_NM_K / PRIMARY_NM
    colours = np.expm1(exponents / WHITE_K) / np.expm1(exponents / kelvins.clip(800, 12000))
    return divide(colours, luminance(colours))


def _with_channels(base: Array, other: Array, channels: tuple[bool, bool, bool]) -> Array:
    """`base`, with the chosen ones of the other's hue, saturation and value."""
    return from_hsv(*np.split(np.where(channels, to_hsv(other), to_hsv(base)), 3, axis=-1))


# By `operation`, of the three inputs.
MATHS: dict[str, Operation] = {
    "ADD": lambda a, b, c: a + b,
    "SUBTRACT": lambda a, b, c: a - b,
    "MULTIPLY": lambda a, b, c: a * b,
    "DIVIDE": lambda a, b, c: divide(a, b),
    "MULTIPLY_ADD": lambda a, b, c: a * b + c,
    "POWER": lambda a, b, c: np.nan_to_num(a**b),
    "SQRT": lambda a, b, c: np.sqrt(np.maximum(a, 0)),
    "ABSOLUTE": lambda a, b, c: np.abs(a),
    "MINIMUM": lambda a, b, c: np.minimum(a, b),
    "MAXIMUM": lambda a, b, c: np.maximum(a, b),
    "SMOOTH_MIN": lambda a, b, c: np.minimum(a, b),
    "SMOOTH_MAX": lambda a, b, c: np.maximum(a, b),
    "LESS_THAN": lambda a, b, c: (a < b).astype(np.float32),
    "GREATER_THAN": lambda a, b, c: (a > b).astype(np.float32),
    "COMPARE": lambda a, b, c: (np.abs(a - b) <= c).astype(np.float32),
    "SIGN": lambda a, b, c: np.sign(a),
    "ROUND": lambda a, b, c: np.floor(a + 0.5),
    "FLOOR": lambda a, b, c: np.floor(a),
    "CEIL": lambda a, b, c: np.ceil(a),
    "FRACT": lambda a, b, c: a % 1,
    "FRACTION": lambda a, b, c: a % 1,
    "MODULO": lambda a, b, c: a - b * np.trunc(divide(a, b)),
    "FLOORED_MODULO": lambda a, b, c: a - b * np.floor(divide(a, b)),
    "SNAP": lambda a, b, c: b * np.floor(divide(a, b)),
    "PINGPONG": lambda a, b, c: np.abs(divide(a - b, 2 * b) % 1 * 2 * b - b),
    "SINE": lambda a, b, c: np.sin(a),
    "COSINE": lambda a, b, c: np.cos(a),
    "NORMALIZE": lambda a, b, c: unit(a),
    "LENGTH": lambda a, b, c: length(a)[..., None],
    "DISTANCE": lambda a, b, c: length(a - b)[..., None],
    "DOT_PRODUCT": lambda a, b, c: dot(a, b)[..., None],
}

# By `blend_type`: the two colours at a factor of one. Any other counts as a plain mix.
BLENDS: dict[str, Callable[[Array, Array], Array]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": divide,
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "DIFFERENCE": lambda a, b: np.abs(a - b),
    "EXCLUSION": lambda a, b: a + b - 2 * a * b,
    "SCREEN": lambda a, b: 1 - (1 - a) * (1 - b),
    "OVERLAY": lambda a, b: np.where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)),
    "SOFT_LIGHT": lambda a, b: (1 - a) * a * b + a * (1 - (1 - a) * (1 - b)),
    "LINEAR_LIGHT": lambda a, b: a + 2 * b - 1,
    "DODGE": lambda a, b: np.minimum(a / np.maximum(1 - b, 1e-6), 1),
    "BURN": lambda a, b: (1 - (1 - a) / np.maximum(b, 1e-6)).clip(0, 1),
    "HUE": lambda a, b: _with_channels(a, b, (True, False, False)),
    "SATURATION": lambda a, b: _with_channels(a, b, (False, True, False)),
    "VALUE": lambda a, b: _with_channels(a, b, (False, False, True)),
    "COLOR": lambda a, b: _with_channels(a, b, (True, True, False)),
}
