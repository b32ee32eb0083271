"""Credits a light's changes to the object in which they show."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import Array, dot, length, unit
from ...model.scene_sample import SampledLight, SampledObject
from .grouping import ObjectTree

CLOSE_SIZES = 1.0  # a light is at close range within this many of an object's sizes
MAX_LIT_M = 4  # and anything larger is a room, which a flickering lamp does not make an actor
BEAM_COS = 0.7


def credit_lights(
    items: list[SampledObject], lights: Sequence[SampledLight], units_per_metre: float
) -> None:
    """Add each light's changes to the `look_changes` of what holds it, or is lit by it close by.

    If nothing else happens in the scene, a far light is credited to the thing that it lights most.
    """
    if not lights:
        return
    objects = ObjectTree(items, len(lights[0].changes))
    solids = [i for i in objects.with_geometry(list(range(len(items)))) if not items[i].role]
    if not solids:
        return
    bounds = np.array([objects.bounds([index]) for index in solids])
    sides = np.diff(bounds, axis=2)[:, :, 0].max(axis=1)
    sizes = np.maximum(sides.max(axis=1), 1e-6)
    small = sizes < MAX_LIT_M * units_per_metre
    quiet = not any(objects.moves[i] or items[i].look_changes is not None for i in solids)
    for light in lights:
        boxes = bounds[:, np.abs(objects.sample_frames - light.changes.argmax()).argmin()]
        place, beam = light.pose[:, 3], -unit(light.pose[:, 2])
        gaps = length(np.maximum(np.maximum(boxes[:, 0] - place, place - boxes[:, 1]), 0))
        offsets = boxes.mean(axis=1) - place
        lit = (gaps == 0) | (dot(unit(offsets), beam) > BEAM_COS) | (not light.is_aimed)
        held = np.isin(solids, light.holders) & small
        close = small & lit & (gaps < CLOSE_SIZES * sizes)
        # A floor or a wall is lit most of all, but is the last thing to look at.
        bulky = np.sort(sides, axis=1)[:, 0] > 0.02 * sizes
        choices = (held, close, lit & bulky & small, lit & bulky, bulky, sizes > 0)
        among = next((each for each in choices[: None if quiet else 2] if each.any()), None)
        if among is not None:
            _add_changes(items[solids[np.where(among, gaps, np.inf).argmin()]], light.changes)


def _add_changes(item: SampledObject, changes: Array) -> None:
    known = item.look_changes
    item.look_changes = changes if known is None else np.maximum(known, changes)
