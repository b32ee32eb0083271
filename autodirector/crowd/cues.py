"""Cues: when each one reaches each agent, and the orders that then override the agent's brain."""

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
from ..navigation.grid import in_zone
from ..navigation.path_following import sample_polyline

DEFAULT_DURATION_S = {"look": 4.0, "stadium_wave": 1.6}
DEFAULT_DURATION_S |= dict.fromkeys(("scatter", "go", "arrive"), np.inf)
GESTURE_S = 5.0  # for cues with no default above
# other cues reach everyone at once
SPREAD_M_PER_S = {"stadium_wave": 12.0, "scatter": 14.0, "look": 14.0}
SCATTER_RADIUS_M = 15.0
REACTION_S = (0.05, 0.5)
STOP_S, STARE_S = 0.2, 1.15  # the stages before a run; the nearest cut them short
MIN_INTERVAL_S = 3.0  # occurrences that are nearer than this count as one
MAX_FIRINGS = 12  # of one cue
ARRIVAL_MARGIN_S = 2.5  # allows for congestion on the way
ZONE_STEP_FRAMES = 0.125  # at which entry into a zone is tested
SET_OFF_SHARE = 0.9  # of its walking speed: it leaves when it needs this to be on time
DURATION_JITTER = 0.4  # range, as a share of a default duration
NEAREST_STAGE_SCALE = 0.6  # on STOP_S and STARE_S, for agents right at a scatter's origin


@dataclass(frozen=True, eq=False)
class CueFiring:
    """One occurrence of a cue, at a time or for agents who enter a zone."""

    cue: GroupCue
    start: float  # seconds
    origin: SitePlace | None  # what it is about
    zone: SitePlace | None = None  # if it waits for each agent to come in

    @property
    def radius(self) -> float:
        return self.cue.radius or (SCATTER_RADIUS_M if self.cue.do == "scatter" else np.inf)


@dataclass(frozen=True, eq=False)
class CueOrders:
    """What cues ask of each agent at one moment. Fields are [agent]."""

    firings: Array  # the one that it obeys, or -1
    actions: Array
    looks: Array  # a direction, or 0
    speeds: Array  # to that firing's goal; 0 to stand, and infinity to run


def cue_firings(site: Site, group: AgentGroup) -> tuple[list[CueFiring], list[str]]:
    """The group's cue firings in time order, and warnings for cues that never fire."""
    firings, warnings, fps = [], [], float(site.fps)
    for number, cue in enumerate(group.cues, 1):
        at, by, zone = (site.places.get(name) for name in (cue.at, cue.by, cue.zone))
        if zone and not by and not cue.event:
            firings.append(CueFiring(cue, 0, at or site.places.get(group.face) or zone, zone))
            continue
        found = _occurrences(site, cue)
        if not found:
            why = _why_never(site, cue)
            warnings.append(f"Group '{group.name}': cue {number} never comes: {why}")
        last = -np.inf
        for frame, where in found:
            fired = sum(each.cue is cue for each in firings)
            if frame - last >= MIN_INTERVAL_S * fps and fired < MAX_FIRINGS:
                origin, last = at or where or site.places.get(group.face), frame
                if origin and cue.do == "scatter":  # from where it happens, wherever it then goes
                    origin = SitePlace(origin.centre(max(frame, 0))[None])
                firings.append(CueFiring(cue, frame / fps, origin))
    return sorted(firings, key=lambda firing: firing.start * (firing.cue.do != "arrive")), warnings


def _occurrences(site: Site, cue: GroupCue) -> list[tuple[int, SitePlace | None]]:
    zone, by = site.places.get(cue.zone), site.places.get(cue.by)
    if cue.event:
        return [
            (event.frame, event.place)
            for event in site.events
            if cue.event.lower() in event.words and (not cue.by or cue.by in event.objects)
            if not zone or in_zone(zone.triangles, event.place.centre(event.frame)[None])[0]
        ]
    if zone and by:
        # Between frames too, or a shot could pass right through a goal mouth.
        frames = np.arange(0, len(site.frames) - 0.99, ZONE_STEP_FRAMES)
        paths = [each.centres for each in (by, zone)]
        mover, moved = (sample_polyline(path, np.arange(len(path)), frames) for path in paths)
        inside = in_zone(zone.triangles, mover - moved + moved[0], below=0)
        entries = np.flatnonzero(inside & ~np.r_[False, inside[:-1]])
        return [(int(np.ceil(frame)), by) for frame in frames[entries]]
    return [(site.row(cue.frame), by)] if site.row(cue.frame) < len(site.frames) else []


def _why_never(site: Site, cue: GroupCue) -> str:
    if cue.event:
        kinds = ", ".join(sorted({event.words[0] for event in site.events})) or "no events"
        return f"no '{cue.event}' is seen that fits it. The scene has: {kinds}."
    if cue.zone:
        return f"'{cue.by}' does not enter '{cue.zone}'."
    return f"frame {cue.frame} is after the last."


class CueScheduler:
    """Tracks when each firing reaches each agent of a group."""

    def __init__(self, site: Site, group: AgentGroup, count: int) -> None:
        self.firings, self._fps = cue_firings(site, group)[0], float(site.fps)
        shape = (len(self.firings), count)
        self._onsets, self._stage_scale = np.full(shape, np.inf), np.ones(shape)
        self._fired = np.zeros(len(self.firings), bool)
        self._draws = [
            random_stream(group.seed, group.name, "cue", c.start, c.cue.do).random((2, count))
            for c in self.firings
        ]
        self._duration_jitter = np.zeros(shape)

    def orders(
        self,
        seconds: float,
        places: Array,
        z: Array,
        to_go: Mapping[int, Array] | None = None,
        walk: Array | float = 1.0,
    ) -> CueOrders:
        """The orders in force. `to_go` holds, by firing, each agent's metres to its goal."""
        count = len(places)
        actions, looks = np.zeros(count, np.uint8), np.zeros(count, np.complex64)
        orders = CueOrders(np.full(count, -1), actions, looks, np.zeros(count))
        for number, firing in enumerate(self.firings):
            cue, speeds = firing.cue, np.broadcast_to(walk, count)
            if cue.do == "arrive" and to_go:
                needed = to_go[number] / max(firing.start - ARRIVAL_MARGIN_S - seconds, 0.1)
                late = seconds > firing.start - ARRIVAL_MARGIN_S
                self._begin(number, (needed > SET_OFF_SHARE * speeds) | late, seconds)
                speeds = np.maximum(needed, speeds)
            elif firing.zone:
                moved = firing.zone.centre(int(seconds * self._fps)) - firing.zone.centres[0]
                inside = in_zone(firing.zone.triangles, np.c_[places.real, places.imag, z] - moved)
                self._begin(number, inside, seconds)
            elif seconds >= firing.start and not self._fired[number]:
                self._fire(number, places)
            since = seconds - self._onsets[number]
            length = cue.seconds or DEFAULT_DURATION_S.get(cue.do, GESTURE_S)
            lengths = length * (1 + self._duration_jitter[number])
            agents = np.flatnonzero((since >= 0) & (since < lengths))
            if not len(agents):
                continue
            orders.firings[agents] = number
            gesture = "cheer" if cue.do == "stadium_wave" else cue.do
            orders.actions[agents] = ACTIONS.index(gesture) if gesture in ACTIONS else 0
            orders.speeds[agents] = speeds[agents] * (cue.do in ("go", "arrive"))
            orders.looks[agents] = 0
            aimed = cue.at and gesture == cue.do and not cue.travels
            if firing.origin and (aimed or cue.do in ("look", "scatter")):
                centre = firing.origin.centre(int(seconds * self._fps))
                orders.looks[agents] = unit_2d(to_complex(centre) - places[agents])
            if cue.do == "scatter":
                stage = since[agents] / self._stage_scale[number, agents]
                orders.looks[agents[stage < STOP_S]] = 0
                orders.speeds[agents[stage >= STOP_S + STARE_S]] = np.inf
        return orders

    def _begin(self, number: int, ready: Array, seconds: float) -> None:
        ready = ready & (self._draws[number][0] < self.firings[number].cue.share)
        self._onsets[number, ready] = np.minimum(self._onsets[number, ready], seconds)

    def _fire(self, number: int, places: Array) -> None:
        """Set each agent's onset from its reaction time and its distance from the origin."""
        firing, (draws, reactions) = self.firings[number], self._draws[number]
        self._fired[number], cue = True, firing.cue
        if not len(places):
            return
        frame = max(int(firing.start * self._fps), 0)
        centre = to_complex(firing.origin.centre(frame)) if firing.origin else places.mean()
        away = gaps = np.abs(places - centre)
        delays = REACTION_S[0] + reactions * (REACTION_S[1] - REACTION_S[0])
        if cue.do == "stadium_wave":
            gaps, delays = _wave_distances(places - centre), delays / 3
        else:
            gaps = gaps - gaps.min()
            jitter = 0 if cue.seconds else DURATION_JITTER
            self._duration_jitter[number] = jitter * (reactions * 37 % 1 - 0.5)
        onsets = firing.start + delays + gaps / (cue.spread or SPREAD_M_PER_S.get(cue.do, np.inf))
        obeys = (draws < cue.share) & (away < firing.radius)
        self._onsets[number] = np.where(obeys, onsets, np.inf)
        by_distance = (NEAREST_STAGE_SCALE + away / SCATTER_RADIUS_M).clip(0, 1)
        self._stage_scale[number] = by_distance * (0.85 + 0.3 * (reactions * 13 % 1))


def _wave_distances(offsets: Array) -> Array:
    """Metres from a stadium wave's start: clockwise round the middle, or along one stand."""
    if np.abs(offsets).min() < 0.4 * np.abs(offsets).mean():
        along = (offsets * np.exp(-0.5j * np.angle((offsets**2).sum()))).real
        return np.asarray(along - along.min())
    angles = np.sort(-np.angle(offsets))
    first = angles[np.diff(angles, prepend=angles[-1] - 2 * np.pi).argmax()]
    return np.asarray((-np.angle(offsets) - first) % (2 * np.pi) * np.abs(offsets).mean())
