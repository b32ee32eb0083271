"""Cues: when each reaches each agent, and what it then asks, over whatever the brain wants."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array
from ..maths.random_streams import random_stream
from ..maths.raster import to_complex
from ..maths.spatial_hash import unit_2d
from ..model.recipe import AgentGroup, GroupCue
from ..model.site import Site, SitePlace
from ..model.tracks import ACTIONS
from ..navigation.masks import covers

USUAL_S = {"look": 4.0, "stadium_wave": 1.6, "scatter": np.inf, "go": np.inf, "arrive": np.inf}
GESTURE_S = 5.0
SPREAD = {"stadium_wave": 12.0, "scatter": 14.0, "look": 14.0}  # m/s; the rest are heard at once
SCATTER_M = 15.0
REACTION_S = (0.05, 0.5)
STOP_S, STARE_S = 0.2, 1.15  # the stages before a run; the nearest cut them short
APART_S = 3.0  # occurrences that are nearer than this count as one
MAX_CALLS = 12  # of one cue
SPARE_S = 2.5  # for the crush on the way, when there is a time to keep


@dataclass(frozen=True, eq=False)
class Call:
    """One occurrence of a cue."""

    cue: GroupCue
    start: float  # seconds
    origin: SitePlace | None  # what it is about
    zone: SitePlace | None = None  # if it waits for each agent to come in

    @property
    def radius(self) -> float:
        return self.cue.radius or (SCATTER_M if self.cue.do == "scatter" else np.inf)


@dataclass(frozen=True, eq=False)
class Orders:
    """[agent]"""

    calls: Array  # the one that it obeys, or -1
    actions: Array
    looks: Array  # a direction, or 0
    speeds: Array  # to that call's place; 0 to stand, and infinity to run


def calls_of(site: Site, group: AgentGroup) -> tuple[list[Call], list[str]]:
    """In the order of time, and warnings for cues that never come."""
    calls, warnings, fps = [], [], float(site.fps)
    for number, cue in enumerate(group.cues, 1):
        at, by, zone = (site.places.get(name) for name in (cue.at, cue.by, cue.zone))
        if zone and not by and not cue.event:
            calls.append(Call(cue, 0, at or site.places.get(group.face) or zone, zone))
            continue
        found = _occurrences(site, cue)
        if not found:
            warnings.append(f"Group '{group.name}': cue {number} never comes: {_why(site, cue)}")
        last = -np.inf
        for frame, where in found:
            if frame - last >= APART_S * fps and sum(c.cue is cue for c in calls) < MAX_CALLS:
                origin, last = at or where or site.places.get(group.face), frame
                if origin and cue.do == "scatter":  # from where it happens, wherever it then goes
                    origin = SitePlace(origin.centre(max(frame, 0))[None])
                calls.append(Call(cue, frame / fps, origin))
    return sorted(calls, key=lambda call: call.start * (call.cue.do != "arrive")), warnings


def _occurrences(site: Site, cue: GroupCue) -> list[tuple[int, SitePlace | None]]:
    zone, by = site.places.get(cue.zone), site.places.get(cue.by)
    if cue.event:
        return [
            (event.frame, event.place)
            for event in site.events
            if cue.event.lower() in event.words and (not cue.by or cue.by in event.objects)
            if not zone or covers(zone.triangles, event.place.centre(event.frame)[None])[0]
        ]
    if zone and by:
        # Between frames too, or a shot could pass right through a goal mouth.
        frames = np.arange(0, len(site.frames) - 0.99, 0.125)
        paths = [each.centres for each in (by, zone)]
        mover, moved = (
            np.stack([np.interp(frames, np.arange(len(path)), x) for x in path.T], axis=1)
            for path in paths
        )
        inside = covers(zone.triangles, mover - moved + moved[0], below=0)
        entries = np.flatnonzero(inside & ~np.r_[False, inside[:-1]])
        return [(int(np.ceil(frame)), by) for frame in frames[entries]]
    return [(site.row(cue.frame), by)] if site.row(cue.frame) < len(site.frames) else []


def _why(site: Site, cue: GroupCue) -> str:
    if cue.event:
        kinds = ", ".join(sorted({event.words[0] for event in site.events})) or "no events"
        return f"no '{cue.event}' is seen that fits it. The scene has: {kinds}."
    if cue.zone:
        return f"'{cue.by}' does not enter '{cue.zone}'."
    return f"frame {cue.frame} is after the last."


class Cueing:
    def __init__(self, site: Site, group: AgentGroup, count: int) -> None:
        self.calls, self._fps = calls_of(site, group)[0], float(site.fps)
        shape = (len(self.calls), count)
        self._onsets, self._haste = np.full(shape, np.inf), np.ones(shape)
        self._fired = np.zeros(len(self.calls), bool)
        self._lots = [
            random_stream(group.seed, group.name, "cue", c.start, c.cue.do).random((2, count))
            for c in self.calls
        ]
        self._slack = np.zeros(shape)

    def orders(
        self,
        seconds: float,
        places: Array,
        z: Array,
        to_go: Mapping[int, Array] | None = None,
        walk: Array | float = 1.0,
    ) -> Orders:
        """`to_go` holds the metres to the place of each call that leads somewhere."""
        count = len(places)
        orders = Orders(
            np.full(count, -1),
            np.zeros(count, np.uint8),
            np.zeros(count, np.complex64),
            np.zeros(count),
        )
        for number, call in enumerate(self.calls):
            cue, speeds = call.cue, np.broadcast_to(walk, count)
            if cue.do == "arrive" and to_go:
                needed = to_go[number] / max(call.start - SPARE_S - seconds, 0.1)
                self._begin(
                    number, (needed > 0.9 * speeds) | (seconds > call.start - SPARE_S), seconds
                )
                speeds = np.maximum(needed, speeds)
            elif call.zone:
                moved = call.zone.centre(int(seconds * self._fps)) - call.zone.centres[0]
                inside = covers(call.zone.triangles, np.c_[places.real, places.imag, z] - moved)
                self._begin(number, inside, seconds)
            elif seconds >= call.start and not self._fired[number]:
                self._fire(number, places)
            since = seconds - self._onsets[number]
            length = cue.seconds or USUAL_S.get(cue.do, GESTURE_S)
            agents = np.flatnonzero((since >= 0) & (since < length * (1 + self._slack[number])))
            if not len(agents):
                continue
            orders.calls[agents] = number
            gesture = "cheer" if cue.do == "stadium_wave" else cue.do
            orders.actions[agents] = ACTIONS.index(gesture) if gesture in ACTIONS else 0
            orders.speeds[agents] = speeds[agents] * (cue.do in ("go", "arrive"))
            orders.looks[agents] = 0
            if call.origin and (
                cue.do in ("look", "scatter") or (cue.at and gesture == cue.do and not cue.travels)
            ):
                centre = call.origin.centre(int(seconds * self._fps))
                orders.looks[agents] = unit_2d(to_complex(centre) - places[agents])
            if cue.do == "scatter":
                stage = since[agents] / self._haste[number, agents]
                orders.looks[agents[stage < STOP_S]] = 0
                orders.speeds[agents[stage >= STOP_S + STARE_S]] = np.inf
        return orders

    def _begin(self, number: int, ready: Array, seconds: float) -> None:
        ready = ready & (self._lots[number][0] < self.calls[number].cue.share)
        self._onsets[number, ready] = np.minimum(self._onsets[number, ready], seconds)

    def _fire(self, number: int, places: Array) -> None:
        """Each hears of it in its own time, by where it is at that moment."""
        call, (lots, wits) = self.calls[number], self._lots[number]
        self._fired[number], cue = True, call.cue
        if not len(places):
            return
        frame = max(int(call.start * self._fps), 0)
        centre = to_complex(call.origin.centre(frame)) if call.origin else places.mean()
        away = gaps = np.abs(places - centre)
        delays = REACTION_S[0] + wits * (REACTION_S[1] - REACTION_S[0])
        if cue.do == "stadium_wave":
            gaps, delays = _round_the_stands(places - centre), delays / 3
        else:
            gaps = gaps - gaps.min()
            self._slack[number] = (0 if cue.seconds else 0.4) * (wits * 37 % 1 - 0.5)
        onsets = call.start + delays + gaps / (cue.spread or SPREAD.get(cue.do, np.inf))
        self._onsets[number] = np.where((lots < cue.share) & (away < call.radius), onsets, np.inf)
        self._haste[number] = (0.6 + away / 15).clip(0, 1) * (0.85 + 0.3 * (wits * 13 % 1))


def _round_the_stands(offsets: Array) -> Array:
    """Metres from where the wave starts: clockwise round the middle, or along a single stand."""
    if np.abs(offsets).min() < 0.4 * np.abs(offsets).mean():
        along = (offsets * np.exp(-0.5j * np.angle((offsets**2).sum()))).real
        return np.asarray(along - along.min())
    angles = np.sort(-np.angle(offsets))
    first = angles[np.diff(angles, prepend=angles[-1] - 2 * np.pi).argmax()]
    return np.asarray((-np.angle(offsets) - first) % (2 * np.pi) * np.abs(offsets).mean())
