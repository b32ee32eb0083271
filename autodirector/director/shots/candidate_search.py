"""Finds the best few cameras for an offered shot: sample many, shortlist, score, keep a few."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import Array, length, runs
from ...maths.random_streams import random_stream
from ...model.shots import Setup
from ..camera.framing import Framing
from ..camera.moves import CameraMounts
from ..camera.placement import sample_mounts
from ..camera.subject_tracks import ActorTracks
from ..scoring.camera_views import CameraViews
from ..scoring.evaluator import CameraEvaluator
from ..scoring.shortlist import LAST_RESORT, OFFERED, estimate_costs, pick_varied
from ..scoring.term_costs import per_step
from ..scoring.terms import cost
from .candidates import ScreenState, ShotCandidate
from .idioms import ShotOffer

# Cameras sampled, shortlisted and kept at each key. A long film makes do with fewer.
COUNTS, LONG_FILM_COUNTS, LONG_FILM_S = (72, 10, 6), (32, 5, 4), 90
REACH_SHOTS, MIN_REACH_S = 1.2, 3  # a candidate is scored this far either side of its key
MIN_KEY_GAP_S, FACING_SMOOTH_S = 1.8, 0.1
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


class CandidateSearch:
    """A key is the cut point for which cameras are placed."""

    def __init__(self, evaluator: CameraEvaluator, tracks: ActorTracks) -> None:
        self._evaluator, self._tracks = evaluator, tracks
        self._situations, self._settings = evaluator.situations, evaluator.settings
        self._seconds = self._situations.frames / self._situations.world.rate
        reach_s = max(REACH_SHOTS * self._settings.typical_shot_s, MIN_REACH_S)
        self._reach_s = max(min(reach_s, self._settings.max_shot_s), self._settings.min_shot_s)
        self._counts = COUNTS if self._seconds[-1] < LONG_FILM_S else LONG_FILM_COUNTS

    def keys(self, offer: ShotOffer) -> list[int]:
        """Where an offer needs new cameras: whenever its subject has moved on, or turned away."""
        situations, motion = self._situations, self._tracks.motions[offer.cast[0]]
        arrivals = situations.arrival[offer.wanted, offer.cast[0]]
        if offer.setup.waits and (arrivals >= 0).any():
            return [int(cut) for cut in np.unique(arrivals[arrivals >= 0])]
        spans, keys = self._tracks.teleports_before(offer.cast, situations.frames), []
        for run in (run for n in np.unique(spans) for run in runs(offer.wanted & (spans == n))):
            frames = situations.frames[run.start : run.stop]
            travelled = length(np.diff(motion.place[frames], axis=0)).sum()
            facing = motion.blur(motion.actor.facing[frames], FACING_SMOOTH_S)
            turned = np.abs(np.diff(facing)).sum()
            seconds = self._seconds[run.stop - 1] - self._seconds[run.start]
            change = travelled / motion.actor.size + turned
            count = int(np.clip(change, seconds / self._reach_s, seconds / MIN_KEY_GAP_S)) + 1
            keys += [run.start + int((i + 0.5) * len(run) / count) for i in range(count)]
        return keys

    def find(self, offer: ShotOffer, key: int, last_resort: bool = False) -> list[ShotCandidate]:
        """As a `last_resort`, stray from the setup, and keep some even if all are blocked."""
        situations, settings, setup = self._situations, self._settings, offer.setup
        (sampled, _, kept), away_s = self._counts, np.abs(self._seconds - self._seconds[key])
        first, last = np.flatnonzero(away_s <= self._reach_s)[[0, -1]]
        cuts = np.arange(min(first, max(key - 1, 0)), min(max(last, key + 1) + 1, len(away_s)))
        motions = self._tracks.held_motions(offer.cast, int(situations.frames[key]))
        framing = Framing(motions, setup, offer.cast, situations.frames[cuts])
        row = key - int(cuts[0])
        # The same draw all through the film, so that a still scene returns to its setups.
        names = [situations.world.actors[actor].name for actor in offer.cast]
        random = random_stream(settings.seed, setup.name, names, key if last_resort else "")
        period = int(self._seconds[key] / (SETUP_JITTER_SHOTS * settings.typical_shot_s))
        bias = random_stream(settings.seed, "liking", setup.name, period).uniform(0, SETUP_JITTER)
        found: list[ShotCandidate] = []
        for cramped in (True,) if last_resort else (False, True):
            mounts = sample_mounts(framing, row, settings, sampled, random, cramped)
            jitter = bias + random.uniform(0, CAMERA_JITTER, len(mounts))
            best, good = self._shortlist(framing, row, mounts, jitter, last_resort)
            if best:
                found += self._score(offer, framing, cuts, mounts[best], jitter[best])
            if good >= sampled // GOOD_ONE_IN:
                break
        if not found:
            return []
        near = away_s[cuts[:-1]] <= settings.typical_shot_s / 2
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
