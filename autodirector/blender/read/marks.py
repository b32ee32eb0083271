"""Reads the events that the artist has marked: by markers, keyed properties and speakers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...maths.arrays import Array, runs
from ...model.events import LASTING_KINDS
from ...model.marks import OWN_MARKER_PREFIX, RawMark, event_kind_of_property
from ...model.speech import SOUND
from ...model.time_stretch import TimeStretch
from ..fcurves import curves_of
from ..rna import key_step
from ..timing import frame_rate
from .animated import rig_of
from .objects import ItemSource
from .sound import spoken_lines

ON_THRESHOLD = 0.5  # a property marks its event while it is at least this
RIG_CONTROLS = frozenset({"follow", "face", "turn"})  # on a bone, these are a rigger's sliders
ATTACHING_CONSTRAINTS = frozenset({"CHILD_OF", "COPY_LOCATION", "COPY_TRANSFORMS"})


@dataclass(eq=False)
class _EventProperty:
    """An animated custom property that is named after a kind of event."""

    obj: Any
    block: Any  # the object or its data, from which `path` starts
    path: str
    name: str
    kind: str
    owners: tuple[str, ...]
    values: Array  # [frame]
    keyed: bool = False  # by the active action


class MarkReader:
    """Call `record` on each frame while the scene plays, and then collect the `marks`."""

    def __init__(
        self,
        scene: Any,
        objects: Set[Any],
        sources: Sequence[ItemSource],
        frames: range,
        stretch: TimeStretch,
    ) -> None:
        self._marker_marks = list(_marker_marks(scene, frames, stretch))
        self._event_properties: list[_EventProperty] = []
        self._watched: list[_EventProperty] = []
        self._speech_marks: dict[int, list[tuple[Any, RawMark]]] = {}
        self._spoken: list[RawMark] = []
        named = [(source.obj, source.item.name) for source in sources]
        others = sorted(objects - {obj for obj, _ in named}, key=lambda obj: obj.name_full)
        for obj, name in (*named, *((obj, obj.name) for obj in others)):
            for prop in _event_properties(obj, name, len(frames)):
                self._event_properties.append(prop)
                if not _read_keys(prop, map(stretch.time, frames)):
                    self._watched.append(prop)
            if obj.type == "SPEAKER":
                for line in spoken_lines(obj, frame_rate(scene), frames, stretch):
                    start, end = line.start - frames.start, line.stop - 1 - frames.start
                    peak, owners = (start + end) // 2, _owners(obj, obj.name)
                    mark = RawMark(
                        obj.data.sound.name, start, end, peak, "talk", owners, evidence=SOUND
                    )
                    self._speech_marks.setdefault(peak, []).append((obj, mark))

    @property
    def watched(self) -> set[Any]:
        """The objects that have to be evaluated while the scene plays."""
        speakers = {obj for lines in self._speech_marks.values() for obj, _ in lines}
        return speakers | {prop.obj for prop in self._watched}

    def record(self, index: int, depsgraph: Any) -> None:
        for prop in self._watched:
            prop.values[index] = prop.block.evaluated_get(depsgraph).path_resolve(prop.path)
        for speaker, mark in self._speech_marks.get(index, ()):
            place = tuple(speaker.evaluated_get(depsgraph).matrix_world.translation)
            self._spoken.append(replace(mark, place=place))

    def marks(self) -> tuple[RawMark, ...]:
        keyed = (mark for prop in self._event_properties for mark in _marks_while_on(prop))
        return (*self._marker_marks, *keyed, *self._spoken)


def _marker_marks(scene: Any, frames: range, stretch: TimeStretch) -> Iterator[RawMark]:
    for marker in scene.timeline_markers:
        frame = stretch.frame(marker.frame)
        if not marker.camera and not marker.name.startswith(OWN_MARKER_PREFIX) and frame in frames:
            index = frame - frames.start
            yield RawMark(marker.name, index, index, index)


def _owners(obj: Any, name: str) -> tuple[str, ...]:
    """The object's name, and then the names of what it is attached to, nearest first."""
    chain = [obj]
    for each in chain:
        held = [c.target for c in each.constraints if c.type in ATTACHING_CONSTRAINTS and c.enabled]
        chain += [o for o in (*held, rig_of(each), each.parent) if o and o not in chain]
    return (name, *(each.name for each in chain[1:]))


def _event_properties(obj: Any, item: str, frames: int) -> Iterator[_EventProperty]:
    holders = [(obj, obj, "")] if obj.animation_data else []
    if holders and obj.pose:
        holders += [(bone, obj, bone.path_from_id()) for bone in obj.pose.bones if bone.keys()]
    if getattr(obj.data, "animation_data", None):
        holders.append((obj.data, obj.data, ""))
    for holder, block, prefix in holders:
        for name, value in holder.items():
            kind = event_kind_of_property(name) if isinstance(value, int | float) else None
            if kind and not (prefix and kind in RIG_CONTROLS):
                path, owners = prefix + key_step(name), _owners(obj, item)
                yield _EventProperty(obj, block, path, name, kind, owners, np.zeros(frames))


def _read_keys(prop: _EventProperty, times: Iterable[float]) -> bool:
    """Fill in the values from the F-curve. Returns False if NLA or a driver may change them."""
    for curve in curves_of(prop.block):
        if curve.data_path == prop.path and not curve.mute:
            prop.keyed = True
            prop.values[:] = [curve.evaluate(time) for time in times]
    animation = prop.block.animation_data
    return not (animation.nla_tracks or animation.drivers.find(prop.path))


def _marks_while_on(prop: _EventProperty) -> Iterator[RawMark]:
    """A mark for each run of frames on which the property is on."""
    on = prop.values >= ON_THRESHOLD
    if on.all() and not (prop.keyed and prop.kind in LASTING_KINDS):
        return  # a setting, and not something that happens
    for span in runs(on):
        end, top = span.stop - 1, int(prop.values[span.start : span.stop].argmax())
        peak = (span.start + end) // 2 if prop.kind in LASTING_KINDS else span.start + top
        yield RawMark(prop.name, span.start, end, peak, prop.kind, prop.owners)
