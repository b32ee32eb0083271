"""Reads the actions that the artist has marked: markers, keyed properties and speakers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array, runs
from ...model.events import LASTING_KINDS
from ...model.marks import OWN_MARKER_PREFIX, RawMark, event_kind_of_property
from ...model.time_stretch import TimeStretch
from ..fcurves import curves_of
from .objects import ItemSource, rig_of
from .sound import spoken_lines

ON = 0.5
RIG_CONTROLS = frozenset({"follow", "face", "turn"})  # on a bone, these are a rigger's sliders
ATTACHING = frozenset({"CHILD_OF", "COPY_LOCATION", "COPY_TRANSFORMS"})


@dataclass(eq=False)
class _Switch:
    """A custom property that is named for an action."""

    obj: Any
    on_data: bool
    path: str
    name: str
    kind: str
    owners: tuple[str, ...]
    values: Array  # [frame]
    keyed: bool = False  # by the active action


class MarkReader:
    """Make one, `record` each frame while the scene plays, and then take its `notes`."""

    def __init__(
        self,
        scene: Any,
        objects: Set[Any],
        sources: Sequence[ItemSource],
        frames: range,
        stretch: TimeStretch,
    ) -> None:
        self._frames = frames
        self._markers = list(_markers(scene, frames, stretch))
        self._switches: list[_Switch] = []
        self._watched: list[_Switch] = []
        self._lines: dict[int, list[tuple[Any, RawMark]]] = {}
        self._spoken: list[RawMark] = []
        named = [(source.obj, source.item.name) for source in sources]
        others = sorted(objects - {obj for obj, _ in named}, key=lambda obj: obj.name_full)
        for obj, name in (*named, *((obj, obj.name) for obj in others)):
            for switch in _switches(obj, name, len(frames)):
                self._switches.append(switch)
                if not _read_keys(switch, map(stretch.time, frames)):
                    self._watched.append(switch)
            if obj.type == "SPEAKER":
                for note in _lines(obj, scene, frames, stretch):
                    self._lines.setdefault(note.peak, []).append((obj, note))

    @property
    def watched(self) -> set[Any]:
        """The objects that have to be evaluated while the scene plays."""
        speakers = {obj for lines in self._lines.values() for obj, _ in lines}
        return speakers | {switch.obj for switch in self._watched}

    def record(self, index: int, depsgraph: Any) -> None:
        for switch in self._watched:
            holder = switch.obj.data if switch.on_data else switch.obj
            switch.values[index] = holder.evaluated_get(depsgraph).path_resolve(switch.path)
        for speaker, note in self._lines.get(index, ()):
            place = tuple(speaker.evaluated_get(depsgraph).matrix_world.translation)
            self._spoken.append(replace(note, place=place))

    def notes(self) -> tuple[RawMark, ...]:
        switched = (note for switch in self._switches for note in _stretches(switch))
        return (*self._markers, *switched, *self._spoken)


def _markers(scene: Any, frames: range, stretch: TimeStretch) -> Iterator[RawMark]:
    for marker in scene.timeline_markers:
        frame = stretch.frame(marker.frame)
        if not marker.camera and not marker.name.startswith(OWN_MARKER_PREFIX) and frame in frames:
            index = frame - frames.start
            yield RawMark(marker.name, index, index, index)


def _owners(obj: Any, name: str) -> tuple[str, ...]:
    """The object, and then what it is attached to, nearest first."""
    chain = [obj]
    for each in chain:
        held = [c.target for c in each.constraints if c.type in ATTACHING and c.enabled]
        chain += [o for o in (*held, rig_of(each), each.parent) if o and o not in chain]
    return (name, *(each.name for each in chain[1:]))


def _switches(obj: Any, item: str, frames: int) -> Iterator[_Switch]:
    holders = [(obj, False, "")] if obj.animation_data else []
    if holders and obj.pose:
        holders += [(bone, False, bone.path_from_id()) for bone in obj.pose.bones if bone.keys()]
    if getattr(obj.data, "animation_data", None):
        holders.append((obj.data, True, ""))
    for holder, on_data, prefix in holders:
        for name, value in holder.items():
            kind = event_kind_of_property(name) if isinstance(value, int | float) else None
            if kind and not (prefix and kind in RIG_CONTROLS):
                path = f'{prefix}["{bpy.utils.escape_identifier(name)}"]'
                yield _Switch(obj, on_data, path, name, kind, _owners(obj, item), np.zeros(frames))


def _read_keys(switch: _Switch, times: Iterable[float]) -> bool:
    """Read the property from its own curve, and say whether nothing else can change it."""
    holder = switch.obj.data if switch.on_data else switch.obj
    for curve in curves_of(holder):
        if curve.data_path == switch.path and not curve.mute:
            switch.keyed = True
            switch.values[:] = [curve.evaluate(time) for time in times]
    animation = holder.animation_data
    return not (animation.nla_tracks or animation.drivers.find(switch.path))


def _stretches(switch: _Switch) -> Iterator[RawMark]:
    on = switch.values >= ON
    if on.all() and not (switch.keyed and switch.kind in LASTING_KINDS):
        return  # a setting, and not something that happens
    for span in runs(on):
        end, top = span.stop - 1, int(switch.values[span.start : span.stop].argmax())
        peak = (span.start + end) // 2 if switch.kind in LASTING_KINDS else span.start + top
        yield RawMark(switch.name, span.start, end, peak, switch.kind, switch.owners)


def _lines(speaker: Any, scene: Any, frames: range, stretch: TimeStretch) -> Iterator[RawMark]:
    for line in spoken_lines(speaker, scene.render.fps / scene.render.fps_base, frames, stretch):
        start, end = line.start - frames.start, line.stop - 1 - frames.start
        owners = _owners(speaker, speaker.name)
        yield RawMark(speaker.data.sound.name, start, end, (start + end) // 2, "talk", owners)
