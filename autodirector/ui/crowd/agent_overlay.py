"""Rings the picked agent in the viewport."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...blender.crowd.layers import agent_location
from ...core.errors import UserError
from ..viewport_lines import Lines
from . import props
from .properties import active_group

COLOUR = (1.0, 0.6, 0.1, 1.0)
RING = 0.45 * np.exp(1j * np.linspace(0, 2 * np.pi, 25))  # metres


def ring(context: Any) -> Iterator[Lines]:
    scene, group = context.scene, active_group(context)
    if not (group and group.edits):
        return
    try:
        spot = agent_location(scene, group.name, props.active(group, "edits").agent)
    except UserError:  # it is not made yet
        return
    if spot is not None:
        offsets = np.c_[RING.real, RING.imag, np.full(len(RING), 0.02)]
        points = spot + offsets / scene.unit_settings.scale_length
        yield np.stack([points[:-1], points[1:]], axis=1), COLOUR
