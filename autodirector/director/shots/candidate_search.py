"""Finds the best few cameras for each offered shot, at each place the action goes."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, degrees_between, dot, length, ramp, runs
from ...maths.projection import half_view
from ...maths.random_streams import random_stream
from ...model.settings import Settings
from ...model.shots import STILL_MOVES
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.framing import Framing
from ..camera.moves import CameraMounts, SmoothedTrack
from ..camera.placement import sample_mounts, usual_lens
from ..camera.teleport_holds import TeleportHolds
from ..events.situations import Situations
from ..scoring.terms import (
    SEEN_SHARE,
    CameraViews,
    composition_cost,
    operating_cost,
    staging_cost,
    visibility,
)
from .candidates import IN_GEOMETRY, UNSEEN, ShotCandidate, between_beats, screen_drift
from .idioms import ShotOffer

ATTENTION, IDIOM, MISSED_MOMENT = 1.7, 1.1, 7.0
MOMENT_REACH_S = 0.4
ROOMY_M = 0.45
PAST_A_TELEPORT = 10.0


class Scout:
    def __init__(self, situations: Situations, sight: OcclusionQuery, settings: Settings) -> None:
        self.situations, self.sight, self.settings = situations, sight, settings
        self.take, self.motions = situations.take, situations.tree.motions
        self.routes = [SmoothedTrack(motion) for motion in self.motions]
        self.stays = TeleportHolds(self.motions, self.routes)
        self.seconds = situations.beats / self.take.rate
        self.peaks_s = np.array([m.event.peak for m in situations.tree.moments]) / self.take.rate
        self.reach_s = min(max(1.2 * settings.typical_shot_s, 3), settings.max_shot_s)
        self.reach_s = max(self.reach_s, settings.min_shot_s)
        brief = self.seconds[-1] < 90
        self.drawn, self.finalists, self.kept = (72, 10, 6) if brief else (32, 5, 4)

    def key_beats(self, offer: ShotOffer) -> list[int]:
        """Where to set up afresh: whenever the subject has moved on, or turned away."""
        motion, keys = self.motions[offer.cast[0]], []
        arrivals = self.situations.arrival[offer.wanted, offer.cast[0]]
        if offer.setup.waits and (arrivals >= 0).any():
            return [int(beat) for beat in np.unique(arrivals[arrivals >= 0])]
        stays = self.stays.number(offer.cast, self.situations.beats)
        for spell in (run for n in np.unique(stays) for run in runs(offer.wanted & (stays == n))):
            frames = self.situations.beats[spell.start : spell.stop]
            gone = np.r_[0, np.cumsum(length(np.diff(motion.place[frames], axis=0)))]
            turned = np.r_[
                0, np.cumsum(np.abs(np.diff(motion.blur(motion.actor.facing[frames], 0.1))))
            ]
            span = self.seconds[spell.stop - 1] - self.seconds[spell.start]
            change = gone[-1] / motion.actor.size + turned[-1]
            count = int(np.clip(change, span / self.reach_s, span / 1.8)) + 1
            keys += [spell.start + int((i + 0.5) * len(spell) / count) for i in range(count)]
        return keys

    def scout(self, offer: ShotOffer, key: int, desperate: bool = False) -> list[ShotCandidate]:
        """When `desperate`, look harder, and return something even if all are blocked."""
        window = np.flatnonzero(np.abs(self.seconds - self.seconds[key]) <= self.reach_s)
        window = np.arange(
            min(window[0], max(key - 1, 0)), min(max(window[-1], key + 1) + 1, len(self.seconds))
        )
        motions = self.stays.as_at(offer.cast, int(self.situations.beats[key]))
        framing = Framing(motions, offer.setup, offer.cast, self.situations.beats[window])
        row = key - int(window[0])
        # The same draw all through the film, so that a still scene returns to its setups.
        names = [self.take.actors[actor].name for actor in offer.cast]
        purpose = (offer.setup.name, names, key if desperate else "")
        random = random_stream(self.settings.seed, *purpose)
        # Each seed has a liking of its own for each kind of shot, which drifts as the film goes on.
        scene_number = int(self.seconds[key] / (4 * self.settings.typical_shot_s))
        liking = random_stream(
            self.settings.seed, "liking", offer.setup.name, scene_number
        ).uniform(0, 0.45)
        rushes: list[ShotCandidate] = []
        for cramped in (True,) if desperate else (False, True):
            mounts = sample_mounts(framing, row, self.settings, self.drawn, random, cramped)
            luck = liking + random.uniform(0, 0.22, len(mounts))
            chosen, open_count = self._shortlist(framing, row, mounts, luck, desperate)
            if chosen:
                rushes += self._rehearse(offer, framing, window, mounts[chosen], luck[chosen])
            if open_count >= self.drawn // 6:
                break
        near = (
            np.abs(self.seconds[window[:-1]] - self.seconds[key])
            <= self.settings.typical_shot_s / 2
        )
        near[min(row, len(near) - 1)] = True
        scores = np.array([np.minimum(rush.costs[near], 6).mean() for rush in rushes])
        arms = np.array([rush.positions[row] - framing.anchor[row] for rush in rushes])
        return (
            [rushes[i] for i in self.varied(framing, row, scores, arms, self.kept)]
            if rushes
            else []
        )

    def route(self, framing: Framing, mounts: CameraMounts) -> SmoothedTrack:
        return self.stays.route(framing.subject.index, int(mounts.key_frames[0]))

    def _views(self, framing: Framing, mounts: CameraMounts) -> CameraViews:
        positions = mounts.positions(self.route(framing, mounts), framing.frames)
        halves = half_view(mounts.lenses_mm, self.settings.sensor_mm, self.take.aspect)
        return CameraViews.of(framing, positions, halves[:, None])

    def taste(self, framing: Framing, mounts: CameraMounts) -> Array:
        """[camera]: how far its lens and its move are from what the user likes."""
        settings = self.settings
        odd_lens = np.abs(np.log(mounts.lenses_mm / usual_lens(framing, settings, mounts.moves)))
        moving = ~np.isin(mounts.moves, STILL_MOVES)
        result: Array = (
            (3 if framing.setup.lens_mm else 0.5)
            * np.maximum(odd_lens - 0.15 * (not framing.setup.lens_mm), 0)
            + 0.5
            * ramp(mounts.lenses_mm / settings.sensor_mm, 0.55, 0.35)
            * (not framing.setup.lens_mm)
            + 1.6 * (0.5 - settings.movement) * moving
        )
        return result

    def _shortlist(
        self, framing: Framing, row: int, mounts: CameraMounts, luck: Array, desperate: bool
    ) -> tuple[list[int], int]:
        """A first look, on a few beats: the best rows, and how many have a clear view at all."""
        steps = np.array((-8, -4, -2, 0, 2, 4, 8)) * max(1, round(self.settings.typical_shot_s / 4))
        rows = np.unique(np.clip(row + steps, 0, len(framing.frames) - 1))
        motions = self.stays.as_at(framing.cast, int(framing.frames[row]))
        glance = Framing(motions, framing.setup, framing.cast, framing.frames[rows])
        places = mounts.positions(self.route(framing, mounts), glance.frames)
        halves = half_view(mounts.lenses_mm, self.settings.sensor_mm, self.take.aspect)[:, None]
        costs = composition_cost(glance, CameraViews.of(glance, places, halves, follow=False))
        frames = np.tile(glance.frames, len(mounts))
        eyes = framing.subject.actor.eye[frames]
        clear = self.sight.clear(frames, places.reshape(-1, 3), eyes, (framing.subject.index,))
        clear = clear.reshape(costs.shape)
        key = int(np.searchsorted(rows, row))
        room = self.sight.room(np.full(len(mounts), glance.frames[key]), places[:, key], ROOMY_M)
        usable = clear[:, key] & (room >= min(self.settings.clearance_m, ROOMY_M))
        scores = (
            np.minimum(costs + 3 * ~clear, 3.5).mean(axis=1) + self.taste(framing, mounts) + luck
        )
        scores = np.where(usable, scores, scores + 20 if desperate else np.inf)
        arms = places[:, key] - framing.anchor[row]
        return self.varied(framing, row, scores, arms, self.finalists), int((scores < 1.8).sum())

    def varied(
        self, framing: Framing, row: int, scores: Array, arms: Array, count: int
    ) -> list[int]:
        """The best, but unlike each other and from both sides, so that the edit has a choice."""
        frame = framing.frames[row]
        line = framing.subject.forward[frame]
        if len(framing.cast) > 1:
            line = self.motions[framing.cast[1]].place[frame] - framing.subject.place[frame]
        sides = dot(arms, np.array((-line[1], line[0], 0))) > 0
        scores, chosen = scores.copy(), list[int]()
        while len(chosen) < count and np.isfinite(scores.min()):
            chosen.append(best := int(scores.argmin()))
            scores[best] = np.inf
            scores += 0.2 * ramp(degrees_between(arms, arms[best]), 20, 0) + 0.3 * (
                sides == sides[best]
            )
        return chosen

    def _rehearse(
        self, offer: ShotOffer, framing: Framing, window: Array, mounts: CameraMounts, luck: Array
    ) -> list[ShotCandidate]:
        views, frames = self._views(framing, mounts), framing.frames
        costs = composition_cost(framing, views) + (self.taste(framing, mounts) + luck)[:, None]
        costs += operating_cost(framing, views) + self._safety(framing, views.positions)
        hopeful = costs < 5
        shown: dict[int, Array] = {}
        faces: dict[int, Array] = {}
        if offer.setup.cast != "set":
            for motion in framing.framed[:3]:
                share = visibility(self.sight, framing, motion, views.positions, hopeful)
                shown[motion.index] = share >= SEEN_SHARE
                faces[motion.index] = self._face_value(framing, motion, views.positions)
                if motion is framing.subject:
                    costs += UNSEEN * (share < SEEN_SHARE) + 2.0 * (1 - share)
                    hopeful = costs < 5
                else:
                    costs += 1.8 * (1 - share) / min(len(framing.framed) - 1, 2)
        rows = np.unique(np.linspace(0, len(frames) - 1, len(frames) // 5 + 2).astype(int))
        staging = staging_cost(self.sight, framing, views, rows)
        costs += np.array([np.interp(np.arange(len(frames)), rows, each) for each in staging])
        missed, elsewhere = self._moments(window, shown, views)
        costs += self._story(offer, window, shown, faces) + missed
        sizes = views.size_of(framing.subject, frames)
        costs -= 1.4 * (self.settings.closeness - 0.5) * np.log(np.clip(sizes, 0.25, 4))
        drifts = screen_drift(framing.subject, frames, views.axes[..., 0, :])
        steps = between_beats(costs)
        elsewhere = steps - between_beats(costs - elsewhere)
        stays = self.stays.number(offer.cast, np.r_[frames[:-1], mounts.key_frames[0]])
        steps += PAST_A_TELEPORT * (stays[:-1] != stays[-1]) * (offer.setup.cast != "set")
        return [
            ShotCandidate(
                offer.setup,
                offer.cast,
                int(window[0]),
                views.positions[i],
                views.axes[i, :, 2] / views.half_views[i].max(),
                sizes[i],
                drifts[i],
                steps[i],
                mounts[[i]],
                offer.idiom,
                elsewhere=elsewhere[i],
            )
            for i in range(len(mounts))
        ]

    def _face_value(self, framing: Framing, motion: ActorMotion, positions: Array) -> Array:
        """Someone who is talking is worth little from behind."""
        beats = np.searchsorted(self.situations.beats, framing.frames)
        talking = self.situations.facts["gesturing"][beats, motion.index]
        result: Array = 1 - 0.7 * talking * ramp(framing.off_facing(positions, motion), 85, 120)
        return result

    def _safety(self, framing: Framing, positions: Array) -> Array:
        clearance = self.settings.clearance_m
        reach = max(ROOMY_M, 1.5 * clearance)
        frames = np.tile(framing.frames, len(positions))
        room = self.sight.room(frames, positions.reshape(-1, 3), reach).reshape(positions.shape[:2])
        struck = room < clearance
        moved = (positions[:, 1:] != positions[:, :-1]).any(axis=2)
        through = np.isfinite(
            self.take.solid.hits(positions[:, :-1][moved], positions[:, 1:][moved])
        )
        struck[:, 1:][moved] |= through
        result: Array = IN_GEOMETRY * struck + 0.3 * ramp(room, reach, clearance)
        return result

    def _story(
        self, offer: ShotOffer, window: Array, shown: dict[int, Array], faces: dict[int, Array]
    ) -> Array:
        """Whether it is on the right actors, and in the idiom's turn."""
        interest = self.situations.interest[window]
        best = interest.max(axis=1)
        cost = IDIOM * (1 - offer.weights[window])
        if shown:
            framed = interest[:, list(shown)] * np.stack(list(faces.values()), axis=2)
            value = 0.5 * framed.mean(axis=2) + 0.25 * framed.max(axis=2) + 0.25 * framed[..., 0]
            cost = cost + ATTENTION * (1 - value / np.maximum(best, 1e-6))
        else:
            cost = cost + 2 * ATTENTION * (best > 0)
        result: Array = cost
        return result

    def _moments(
        self, window: Array, shown: dict[int, Array], views: CameraViews
    ) -> tuple[Array, Array]:
        """A key moment must be seen, at a good size, and if possible with whom it happens to.

        Returns the cost, and the part of it for moments of actors who are not in the shot.
        """
        fill = views.aim.fill
        cost, elsewhere = np.zeros((2, *fill.shape))
        first, last = self.seconds[window[[0, -1]]] + (-2 * MOMENT_REACH_S, 2 * MOMENT_REACH_S)
        for number in np.flatnonzero((self.peaks_s > first) & (self.peaks_s < last)):
            leaf = self.situations.tree.moments[number]
            event = leaf.event
            near = np.abs(self.seconds[window] - event.peak / self.take.rate) <= MOMENT_REACH_S
            if near.any():
                doer, *others = (
                    shown.get(actor, np.zeros(len(window), bool)) for actor in event.actors
                )
                lacking = 0.3 * ramp(fill, 0.75, 0.3) + (0.25 * ~others[0] if others else 0)
                if event.actors[0] in shown:
                    motion = self.motions[event.actors[0]]
                    size = views.size_of(motion, self.situations.beats[window])
                    lacking = np.maximum(
                        lacking, ramp(size / min(1, motion.actor.size), 0.12, 0.09)
                    )
                missed = np.where(doer, lacking, 1)
                cost += MISSED_MOMENT * leaf.score * near * missed
                elsewhere += MISSED_MOMENT * leaf.score * near * (event.actors[0] not in shown)
        return cost, elsewhere
