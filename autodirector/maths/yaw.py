"""A body's yaw: radians anticlockwise about Z, where 0 faces -Y."""

from __future__ import annotations

import math

import numpy as np

from .arrays import Array, bearing, flat, length, unit


def yaw_of(directions: Array) -> Array:
    """The yaw at which a body faces along each direction."""
    return bearing(directions) + np.pi / 2


def yaw_to(start: Array, end: Array, otherwise: float) -> float:
    """The yaw from one point to another, or `otherwise` if they coincide in plan."""
    return float(yaw_of(end - start)) if length(flat(end - start)) > 1e-3 else otherwise


def forward_of(yaw: float) -> Array:
    return unit(np.array((math.sin(yaw), -math.cos(yaw), 0.0)))
