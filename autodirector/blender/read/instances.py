"""Walks the depsgraph's instances once, and gives the matrices of each kind as one array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ...maths.arrays import Array, rows_by_value

Kind = TypeVar("Kind")


def instances_by_kind(
    depsgraph: Any, describe: Callable[[Any], Kind | None]
) -> tuple[list[tuple[Kind, Array]], int]:
    """Each kind with its world matrices [instance, 4, 4], and how many were walked in all.

    A kind is one shape from one instancer and particle system, or else an object itself. Its first
    instance, which exists only during the call, is given to `describe`. None leaves the kind out.

    The walk cannot be paused, and Blender gives only numbers in bulk, so it does no more than tell
    the kinds apart.
    """
    numbers: dict[Any, int] = {}
    kinds: list[Kind | None] = []
    walked, number, emits = [], 0, False
    last_parent = last_object = last_data = last_system = None
    for instance in depsgraph.object_instances:
        if (parent := instance.parent) is None:  # asking for its data would subdivide it
            walked.append(len(kinds))
            kinds.append(describe(instance))
            continue
        if new_parent := parent is not last_parent:
            last_parent, emits = parent, bool(parent.particle_systems)
        obj, data = instance.instance_object, instance.object.data
        system = instance.particle_system if emits else None
        if new_parent or obj is not last_object or data is not last_data or system != last_system:
            last_object, last_data, last_system = obj, data, system
            if (number := numbers.setdefault((parent, obj, data, system), len(kinds))) == len(
                kinds
            ):
                kinds.append(describe(instance))
        walked.append(number)
    if all(kind is None for kind in kinds):
        return [], len(walked)
    columns = np.empty((len(walked), 4, 4), np.float32)
    depsgraph.object_instances.foreach_get("matrix_world", columns.ravel())
    groups = ((kinds[number], rows) for number, rows in rows_by_value(np.array(walked)))
    found = [(kind, columns[rows].swapaxes(1, 2)) for kind, rows in groups if kind is not None]
    return found, len(walked)
