"""Finds the best few cameras for an offered shot: sample many, shortlist, score, keep a few."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Array, length, runs, wrap_angle
from ...maths.random_streams import random_stream
from ...model.shots import STILL_MOVES, Setup
from ..actors.motion import SWAY_BLUR_S
from ..camera.framing import Framing
from ..camera.moves import CameraMounts
from ..camera.placement import sample_mirrored_mounts, sample_mounts
from ..camera.subject_tracks import ActorTracks
from ..scoring.camera_views import CameraViews
from ..scoring.evaluator import CameraEvaluator
from ..scoring.shortlist import LAST_RESORT, OFFERED, estimate_costs, pick_varied
from ..scoring.story_terms import dialogue
from ..scoring.term_costs import TermCosts, per_step
from ..scoring.terms import cost
from .candidates import ScreenState, ShotCandidate
from .idioms import ShotOffer

# Cameras sampled, shortlisted and kept at each key. A long film makes do with fewer.
COUNTS, LONG_FILM_COUNTS, LONG_FILM_S = (72, 10, 6), (32, 5, 4), 90
REACH_SHOTS, MIN_REACH_S, MIN_REACH_FACTOR = (
    1.1,
    3,
    0.8,
)  # a candidate is scored this far either side of its key
MIN_KEY_GAP_S, KEY_GAP_REACHES, FACING_SMOOTH_S = 1.8, 0.4, 0.1
# In a dialogue, a tripod stays where it is until its cast have moved or turned this much.
STATION_SIZES, STATION_RADIANS, MAX_STATION_S = 0.15, 0.5, 120
STATION_SAMPLES = 160  # it serves many shots, so more places are tried
SHORTLIST_STEPS = np.array((-8, -4, -2, 0, 2, 4, 8))  # cut points from the key, for 4 s shots
GOOD_ESTIMATE, GOOD_ONE_IN = 1.8, 6  # with fewer good cameras than that, the place is cramped
MAX_RANKING_COST = 6  # the cap on one step, when choosing which to keep
# Random costs: for each camera, and for each setup, which changes every so many shots.
CAMERA_JITTER, SETUP_JITTER, SETUP_JITTER_SHOTS = 0.22, 0.45, 4
# For when nothing that the idioms offer can see the subject.
LAST_RESORTS = (
    Setup("any_full", "full", directions=("any",), moves=("pan", "track")),
    Setup("any_medium", "medium", directions=("any",), moves=("pan", "track")),
    Setup("any_close", "medium_close", directions=("any",), moves=("pan", "track")),
    Setup("any_high", "long", angle="high", directions=("any",), moves=("pan", "track")),
)
EMPTY_SET = Setup("any_set", "extreme_long", "set", directions=("any",))


class Window(NamedTuple):
    """The cut points on which the cameras of one key are scored."""

    cuts: Array
    away_s: Array  # from the key, or from where its station is wanted
    at_station: bool
    bias: float  # the setup's random cost there


class CandidateSearch:
    """A key is the cut point for which cameras are placed."""

    def __init__(self, evaluator: CameraEvaluator, tracks: ActorTracks) -> None:
        self._evaluator, self._tracks = evaluator, tracks
        self._situations, self._settings = evaluator.situations, evaluator.settings
        self._seconds = self._situations.frames / self._situations.world.rate
        self._stations: dict[int, Array] = {}
        self.is_long = bool(self._seconds[-1] >= LONG_FILM_S)
        self._counts = LONG_FILM_COUNTS if self.is_long else COUNTS

    def keys(self, offer: ShotOffer) -> list[int]:
        """Where an offer needs new cameras: whenever its subject has moved on, or turned away."""
        situations, motion = self._situations, self._tracks.motions[offer.cast[0]]
        arrivals = situations.arrival[offer.wanted, offer.cast[0]]
        if offer.setup.waits and (arrivals >= 0).any():
            return [int(cut) for cut in np.unique(arrivals[arrivals >= 0])]
        spans, keys = self._tracks.teleports_before(offer.cast, situations.frames), []
        left = offer.wanted.copy()
        for cut in np.flatnonzero(left).tolist():
            if left[cut] and left[station := self._station(offer, cut)].any():
                wanted = station[offer.wanted[station]]
                keys.append(int(wanted[len(wanted) // 2]))
                left[station] = False
        for run in (run for n in np.unique(spans) for run in runs(left & (spans == n))):
            frames = situations.frames[run.start : run.stop]
            travelled = length(np.diff(motion.place[frames], axis=0)).sum()
            facing = motion.blur(motion.actor.facing[frames], FACING_SMOOTH_S)
            turned = np.abs(np.diff(facing)).sum()
            seconds = self._seconds[run.stop - 1] - self._seconds[run.start]
            change = travelled / motion.actor.size + turned
            reach_s = self._reach_s(offer, run.start + len(run) // 2)
            gap_s = max(MIN_KEY_GAP_S, KEY_GAP_REACHES * reach_s)
            count = int(np.clip(change, seconds / reach_s, seconds / gap_s)) + 1
            keys += [run.start + int((i + 0.5) * len(run) / count) for i in range(count)]
        return keys

    def _reach_s(self, offer: ShotOffer, key: int) -> float:
        settings, factor = self._settings, self._situations.length_factors[key, offer.cast[0]]
        reach_s = max(
            REACH_SHOTS * settings.typical_shot_s * max(factor, MIN_REACH_FACTOR), MIN_REACH_S
        )
        return float(max(min(reach_s, settings.max_shot_s), settings.min_shot_s))

    def _stations_of(self, actor: int) -> Array:
        """[cut point]: a count that goes up each time that it has moved on, or turned away."""
        if actor in self._stations:
            return self._stations[actor]
        motion, frames = self._tracks.motions[actor], self._situations.frames
        places = motion.blur(motion.actor.eye, SWAY_BLUR_S)[frames] / motion.actor.size
        facings, since, moves = motion.actor.facing[frames], 0, np.zeros(len(frames), int)
        for cut in range(len(frames)):
            if (
                length(places[cut] - places[since]) > STATION_SIZES
                or abs(wrap_angle(facings[cut] - facings[since])) > STATION_RADIANS
            ):
                since, moves[cut] = cut, 1
        return self._stations.setdefault(actor, np.cumsum(moves))

    def _station(self, offer: ShotOffer, cut: int) -> Array:
        """The cut points round this one over which a dialogue can return to one tripod, if any."""
        talking = self._situations.facts["dialogue.on"][:, offer.cast[0]]
        if not (talking[cut] and set(offer.setup.moves) <= set(STILL_MOVES)):
            return np.zeros(0, int)
        stations = sum(map(self._stations_of, offer.cast), self._seconds // MAX_STATION_S)
        return np.flatnonzero((stations == stations[cut]) & talking & self._still(offer.cast))

    def _still(self, cast: tuple[int, ...]) -> Array:
        moving: Array = self._situations.facts["moving"][:, cast].any(axis=1)
        return ~moving

    def window(self, offer: ShotOffer, key: int, last_resort: bool = False) -> Window:
        settings, away_s = self._settings, np.abs(self._seconds - self._seconds[key])
        station = np.zeros(0, int) if last_resort else self._station(offer, key)
        if len(used := station[offer.wanted[station]]):
            outside_s = np.maximum(
                self._seconds[used[0]] - self._seconds, self._seconds - self._seconds[used[-1]]
            )
            away_s = np.maximum(outside_s, 0)
        reach_s = MIN_REACH_S if len(used) else self._reach_s(offer, key)
        first, last = np.flatnonzero(away_s <= max(reach_s, settings.min_shot_s))[[0, -1]]
        cuts = np.arange(min(first, max(key - 1, 0)), min(max(last, key + 1) + 1, len(away_s)))
        period = int(self._seconds[key] / (SETUP_JITTER_SHOTS * settings.typical_shot_s))
        liking = random_stream(settings.seed, "liking", offer.setup.name, period)
        bias = 0.0 if len(used) else liking.uniform(0, SETUP_JITTER)
        return Window(cuts, away_s[cuts], bool(len(used)), bias)

    def find(self, offer: ShotOffer, key: int, last_resort: bool = False) -> list[ShotCandidate]:
        """As a `last_resort`, stray from the setup, and keep some even if all are blocked."""
        situations, settings, setup = self._situations, self._settings, offer.setup
        cuts, away_s, at_station, bias = self.window(offer, key, last_resort)
        sampled, kept = STATION_SAMPLES if at_station else self._counts[0], self._counts[2]
        motions = self._tracks.held_motions(offer.cast, int(situations.frames[key]))
        framing = Framing(motions, setup, offer.cast, situations.frames[cuts])
        row = key - int(cuts[0])
        # The same draw all through the film, so that a still scene returns to its setups.
        # In a dialogue it is the same for all too, so that their shots match.
        names = [situations.world.actors[actor].name for actor in offer.cast if not at_station]
        random = random_stream(settings.seed, setup.name, names, key if last_resort else "")
        found: list[ShotCandidate] = []
        for cramped in (True,) if last_resort else (False, True):
            sampler = sample_mirrored_mounts if at_station else sample_mounts
            mounts = sampler(framing, row, settings, sampled, random, cramped)
            jitter = bias + random.uniform(0, CAMERA_JITTER, len(mounts))
            if at_station:
                jitter = np.tile(jitter[: len(mounts) // 2], 2)
            best, good = self._shortlist(framing, row, mounts, jitter, last_resort)
            if best:
                found += self._score(offer, framing, cuts, mounts[best], jitter[best])
            if good >= sampled // GOOD_ONE_IN:
                break
        if not found:
            return []
        near = away_s[:-1] <= settings.typical_shot_s / 2
        near[min(row, len(near) - 1)] = True
        costs = np.array([np.minimum(each.costs[near], MAX_RANKING_COST).mean() for each in found])
        positions = np.array([each.screen.positions[row] for each in found])
        picked = pick_varied(situations.tree, framing, row, costs, positions, kept)
        return [found[i] for i in picked]

    def _views(self, framing: Framing, mounts: CameraMounts, follow: bool) -> CameraViews:
        track = self._tracks.held(framing.subject.index, int(mounts.key_frames[0]))
        return CameraViews.of(framing, mounts, track, self._settings.sensor_mm, follow)

    def _shortlist(
        self, framing: Framing, row: int, mounts: CameraMounts, jitter: Array, last_resort: bool
    ) -> tuple[list[int], int]:
        """The mounts that are worth scoring in full, and how many of all look good."""
        steps = SHORTLIST_STEPS * max(1, round(self._settings.typical_shot_s / 4))
        rows = np.unique(np.clip(row + steps, 0, len(framing.frames) - 1))
        motions = self._tracks.held_motions(framing.cast, int(framing.frames[row]))
        sparse = Framing(motions, framing.setup, framing.cast, framing.frames[rows])
        views, key = self._views(sparse, mounts, follow=False), int(np.searchsorted(rows, row))
        rules = LAST_RESORT if last_resort else OFFERED
        costs = estimate_costs(self._evaluator, views, mounts, key, rules) + jitter
        cuts = self._situations.frames.searchsorted(sparse.frames)
        costs += TermCosts().add(dialogue(views, self._situations, cuts)).capped_means(np.inf)
        tree, positions = self._situations.tree, views.positions[:, key]
        best = pick_varied(tree, framing, row, costs, positions, self._counts[1])
        return best, int((costs < GOOD_ESTIMATE).sum())

    def _score(
        self, offer: ShotOffer, framing: Framing, cuts: Array, mounts: CameraMounts, jitter: Array
    ) -> Iterator[ShotCandidate]:
        views, frames = self._views(framing, mounts, follow=True), framing.frames
        costs = self._evaluator.score_candidates(views, mounts, cuts, jitter, offer.weights[cuts])
        steps = per_step(total := costs.total())
        elsewhere = steps - per_step(total - costs.get("moment_elsewhere", 0))
        if offer.setup.cast != "set":  # this term is of a step, and spoils no other
            spans = self._tracks.teleports_before(offer.cast, np.r_[frames, mounts.key_frames[0]])
            past = cost("past_teleport", spans[:-1] != spans[-1])
            steps += costs.add([past])["past_teleport"][:-1]
        names, table = tuple(costs), costs.table(len(mounts), len(cuts))
        screen = ScreenState.of(views, framing.subject, frames, views.subject_extent)
        for i in range(len(mounts)):
            own, first = ScreenState(*(each[i] for each in screen)), int(cuts[0])
            candidate = ShotCandidate(offer.setup, offer.cast, mounts[[i]], offer.idiom, first, own)
            candidate.costs, candidate.elsewhere = steps[i], elsewhere[i]
            candidate.term_names, candidate.term_costs = names, table[i].copy()
            yield candidate
