"""Reads where the moving objects are on a frame: all in one call, if they are many."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..rna import read_column
from .objects import ItemSource

# One call reads every object in the graph, moving or not, at a small part of the cost of each.
MIN_OBJECTS, MIN_SHARE = 32, 0.1


class PoseReader:
    def __init__(self, sources: Sequence[ItemSource], depsgraph: Any) -> None:
        self._moving = self._singly = [source for source in sources if source.moves]
        self._at_once = len(self._moving) >= max(MIN_OBJECTS, MIN_SHARE * len(depsgraph.objects))
        self._names: list[str] = []  # of the graph's objects, when their rows were last found
        self._rows: list[tuple[ItemSource, int]] = []

    def record(self, index: int, depsgraph: Any) -> None:
        if self._at_once:
            self._find_rows(depsgraph.objects)
            columns = read_column(depsgraph.objects, "matrix_world", 16).reshape(-1, 4, 4)
            poses = columns[..., :3].swapaxes(1, 2)
            for source, row in self._rows:
                source.item.poses[index] = poses[row]
        for source in self._singly:
            source.item.poses[index] = source.world(depsgraph)[:3]

    def _find_rows(self, evaluated: Any) -> None:
        """The graph lists only what is visible, which may change from frame to frame."""
        if (names := evaluated.keys()) == self._names:
            return
        rows = {obj.original: row for row, obj in enumerate(evaluated)}
        self._names, self._rows, self._singly = names, [], []
        for source in self._moving:
            if source.instancer is None and source.obj in rows:
                self._rows.append((source, rows[source.obj]))
            else:
                self._singly.append(source)
