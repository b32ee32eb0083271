"""The live director's loop: watch, think again at each reset, and cut when the take is over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.behaviour_tree import RunningAction, TreeRunner
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import length
from ...maths.projection import view_axes
from ...maths.random_streams import random_stream
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, KeptCamera, Shot
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import measure_motions
from ..camera.framing import Framing
from ..edit.repair import faults
from ..events.analysis import analyse_scene, film_without_shots
from ..events.detection import detect_events
from ..events.event_tree import KEY_MOMENT_SCORE, EventTree
from ..events.prediction.ballistics import fit_actor_arc
from ..events.situations import Situations, is_worth_waiting_for
from ..offline import replay
from ..shots.candidate_search import Scout
from ..shots.footage import explained, review, seen
from ..shots.kept_cameras import kept_candidate
from ..shots.preparation import BEAT_S
from .camera_operator import AHEAD_S, LiveOperator
from .monitor import SceneMonitor
from .prediction_window import extend_ongoing, extrapolate, is_taking_off, recent_past
from .shot_choice import as_rush, best_rush, stand_by
from .tree_walk import TreeChoice, relevance, walk_event_tree

KEY_S = 0.125
MEMORY_S, HORIZON_S = 10.0, 3.0
BREAKING = 1.6  # times the relevance of what is on air, for which a take is cut short
LEAD_IN_S = (0.3, 1.4)  # how long before a predicted event a camera may be set up for it
SPECK = 0.08  # of the frame; less, in proportion, for a subject under a metre
UNKNOWN_S = 1e6


@dataclass
class OnAir:
    operator: LiveOperator
    start: int
    due: int  # when its time is up
    awaited: str  # the kind of the predicted event that it was set up for
    leads_in: bool  # it was set up with a predicted place in mind
    told: Shot = field(repr=False)  # its reason, meaning and tree


def direct_live(
    monitor: SceneMonitor, style: Style, settings: Settings, kept: Sequence[KeptCamera] = ()
) -> Work[Film]:
    """The report's events, and each shot's measured size and faults, come from hindsight."""
    whole = monitor.whole
    director = LiveDirector(monitor, style, settings)
    taken = yield from scale_progress(director.film(kept), 0, 0.9)
    tree, sight = yield from scale_progress(analyse_scene(whole, style, settings.seed), 0.9, 1)
    beats = np.arange(len(whole.frames) + 1)
    shots, warnings = [], []
    if kept:
        scout = Scout(Situations(tree, beats), sight, settings)
        shots += [kept_candidate(scout, camera, beats)[1] for camera in kept]
    for on_air, stop in taken:
        # In slowed time, a cut that could not be put off waits for a frame that a marker can have.
        start, stop = whole.next_cut(on_air.start), whole.next_cut(stop)
        if start == stop:
            continue
        operator, frames = on_air.operator, np.arange(start, stop)
        first, end = whole.frames[start], whole.frames[stop - 1]
        shot = replace(on_air.told, start=first, end=end, path=operator.path())
        if framing := operator.framing(tree.motions, frames):
            footage = review(shot, framing, sight, settings, ())
            shot = footage.shot
            warnings += faults(footage)
        else:  # it turned out to be a part of another actor, or of the set
            shot = replace(shot, subjects=())
        shots.append(shot)
    film = film_without_shots(tree, settings)
    shots.sort(key=lambda shot: shot.start)
    film = replace(film, shots=tuple(shots), warnings=(*film.warnings, *warnings))
    return (yield from scale_progress(replay(film, tree, sight, settings), 1, 1))


class LiveDirector:
    def __init__(self, monitor: SceneMonitor, style: Style, settings: Settings) -> None:
        self.monitor, self.style, self.settings = monitor, style, settings
        self.count, self.weighted = monitor.whole.count, settings.live_walk == "weighted"
        self.idioms: dict[str, TreeRunner] = {}
        self.on_air: OnAir | None = None
        self.thought = 0  # the frame of the last reset
        self.undecided = False  # a cut is put off until it is known where a throw is going

    def film(self, kept: Sequence[KeptCamera]) -> Work[list[tuple[OnAir, int]]]:
        """Each take, and the frame after its last."""
        frames = self.monitor.whole.frames
        theirs = {c.frames.start - frames.start: c.frames.stop - frames.start for c in kept}
        taken, now = list[tuple[OnAir, int]](), 0
        while now < len(frames):
            if now in theirs:
                now, self.on_air = theirs[now], None
                continue
            done = now / len(frames)
            yield Progress("Filming live", done)
            last = min([len(frames), *(start for start in theirs if start > now)])
            step = min(self.count(KEY_S), last - now)
            step = next((n for n in range(step, 0, -1) if self._can_cut(now + n)), step)
            before = self.on_air
            yield from scale_progress(self._tick(now, step, last), done, done)
            assert self.on_air
            if self.on_air is before:
                taken.pop()
            taken.append((self.on_air, now := now + step))
        return taken

    def _can_cut(self, frame: int) -> bool:
        return self.monitor.whole.next_cut(frame) == frame

    def _tick(self, now: int, step: int, last: int) -> Work[None]:
        on_air, settings, can_cut = self.on_air, self.settings, self._can_cut(now)
        is_due = self.undecided or now - self.thought >= self.count(settings.live_reset_s)
        resets = not on_air or (is_due and can_cut)
        take = self.monitor.take
        if resets or not take:
            take = yield from self.monitor.look(now)
        sight, framing = self._glance(take, now, step)
        trouble = self._trouble(sight, framing) if on_air else "lost"
        may_cut = not on_air or trouble == "struck" or framing is None
        if on_air and not may_cut:
            # The clock is the one thing that a live director knows in advance.
            may_cut = min(now - on_air.start, last - now) >= self.count(settings.min_shot_s)
            may_cut = may_cut and can_cut
            if trouble == "outgrown":  # no emergency, but its time is up
                on_air.due = min(on_air.due, on_air.start + self.count(2 * settings.min_shot_s))
                trouble = ""
        overdue = on_air and now + step - on_air.start > self.count(settings.max_shot_s)
        if resets or (may_cut and (trouble or overdue or self._is_in_flight(take, now))):
            take = yield from self.monitor.look(now)
            may_wait = bool(framing) and trouble != "struck" and not overdue
            yield from self._think(take, now, may_cut, bool(trouble or overdue), may_wait)
            sight, framing = self._glance(take, now, step)
        assert self.on_air
        if not framing:
            yield from self._think(take, now, True, True)
            sight, framing = self._glance(take, now, step)
        assert framing
        self.on_air.operator.step(framing, sight, step)

    def _is_in_flight(self, take: SceneModel, now: int) -> bool:
        """A throw is over too soon to wait for the next reset to find out where it will end."""
        assert self.on_air
        return not self.on_air.leads_in and any(
            actor.is_prop
            and actor.name == self.on_air.operator.cast[0]
            and fit_actor_arc(actor, now, take)
            for actor in take.actors
        )

    def _glance(
        self, take: SceneModel, now: int, step: int
    ) -> tuple[OcclusionQuery, Framing | None]:
        """Enough of the past and the future to keep a camera on its subject."""
        past = recent_past(take, now, 1.5)
        future = extrapolate(past, 2 * KEY_S + AHEAD_S + 2 / take.rate)
        frames = len(past.frames) - 1 + step + np.array((0, self.count(AHEAD_S)))
        framing = (
            self.on_air.operator.framing(measure_motions(future), frames) if self.on_air else None
        )
        return OcclusionQuery(future), framing

    def _trouble(self, sight: OcclusionQuery, framing: Framing | None) -> str:
        assert self.on_air
        operator = self.on_air.operator
        if not framing:
            return "lost"
        frames = framing.frames[0] + np.array((0, 1))  # by the next key
        soon = np.array((KEY_S, 1.5 * KEY_S))[:, None]
        places = operator.body.value + soon * operator.body.speed
        clearance = self.settings.clearance_m
        if sight.room(frames, places, clearance).min() < 0.6 * clearance or np.isfinite(
            sight.take.solid.hits(operator.body.value[None], places[1:])[0]
        ):
            return "struck"
        if operator.rush.setup.cast == "set":
            return "lost" * any(a.weight and a.present[-1] for a in sight.take.actors)
        axes = view_axes(*(operator.head.value + soon * operator.head.speed).T)
        if not seen(sight, framing.subject, frames, places, axes, operator.view).all():
            return "lost"
        actor = framing.subject.actor
        share = actor.size / length(actor.core[frames[0]] - places[0]) / (2 * operator.view.min())
        if share < SPECK * min(1, actor.size) and not self.on_air.leads_in:
            return "lost"
        fill = framing.aim(places, operator.view).fill[0]
        return "outgrown" if fill < 0.45 or fill > 1.7 else ""

    def _think(
        self, take: SceneModel, now: int, may_cut: bool, must_cut: bool, may_wait: bool = False
    ) -> Work[None]:
        settings, past = self.settings, recent_past(take, now, MEMORY_S)
        events = yield from detect_events(measure_motions(past), OcclusionQuery(past), self.style)
        future, present = extrapolate(past, HORIZON_S, events), len(past.frames) - 1
        events = extend_ongoing(events, past, future)
        tree = EventTree(measure_motions(future), events, self.style, settings.seed, live=True)
        beats = np.arange(present, len(future.frames), self.count(BEAT_S))
        situations = Situations(tree, beats)
        situations.facts["time"] = situations.facts["time"] + (now - present) / take.rate
        situations.facts["time_left"] = 0 * situations.facts["time"] + UNKNOWN_S
        cuts = may_cut and (must_cut or self._is_over(tree, now, present))
        random = random_stream(settings.seed, "walk", now)
        path = walk_event_tree(tree, present, self.weighted, random) if cuts else None
        self.undecided = bool(path and may_wait and is_taking_off(past, path.subject, events))
        cuts = cuts and not self.undecided
        if path:
            stand_by(situations, path, present)
        asked = self._run_idioms(situations, (now - self.thought) / take.rate, path)
        self.thought = now
        if not cuts:
            return
        # Each take draws cameras of its own.
        luck = replace(settings, seed=int(random.integers(2**31)))
        scout = Scout(situations, OcclusionQuery(future), luck)
        leaving = as_rush(self.on_air.operator, tree.motions, present) if self.on_air else None
        rush = best_rush(scout, path, asked, leaving)
        framing = Framing(tree.motions, rush.setup, rush.cast, beats)
        names = () if rush.setup.cast == "set" else tuple(tree.names[a] for a in rush.cast)
        first, setup = take.frames[now], rush.setup
        shot = Shot(first, first, names, setup.size, "", idiom=rush.idiom, setup=setup.name)
        assert rush.mount
        shot = replace(shot, angle=setup.angle, lens_mm=rush.lens_mm, move=str(rush.mount.moves[0]))
        action = path and path.action
        told = [action] if action else []
        shot = explained(shot, situations, framing, present, present + self.count(1), told)
        meaning = self.style.meanings.get(shot.meaning)
        seconds = settings.typical_shot_s * (meaning.length if meaning else 1)
        due = now + self.count(seconds * random.uniform(0.75, 1.2))
        arrival = situations.arrival[0, rush.cast[0]]
        leads_in = arrival >= 0 and (setup.waits or arrival <= LEAD_IN_S[1] / BEAT_S)
        awaited = action.kind if action and action.forecast else ""
        self.on_air = OnAir(
            LiveOperator(rush, tree.motions, present, settings), now, due, awaited, leads_in, shot
        )

    def _is_over(self, tree: EventTree, now: int, present: int) -> bool:
        """Whether the take's time is up, or its reason has gone, or there is bigger news."""
        assert self.on_air
        on_air = self.on_air
        cast = [tree.names.index(name) for name in on_air.operator.cast if name in tree.names]
        events = [leaf.event for actor in cast for leaf in tree.leaves[actor]]
        if on_air.awaited and not any(
            event.kind == on_air.awaited and event.end >= present - self.count(1)
            for event in events
        ):
            return True
        if not self.weighted:
            return now >= on_air.due
        interest = relevance(tree, present)
        shown = [a for a in cast if tree.motions[a].near(tree.motions[cast[0]], present, 3)]
        if interest.max() > max(BREAKING * interest[shown].max(initial=0), KEY_MOMENT_SCORE):
            return True
        own = [leaf.event for leaf in tree.moments if leaf.event in events]
        own += [event for event in events if is_worth_waiting_for(event, tree)]
        waits = [(event.peak - present) / tree.take.rate for event in own]
        if not on_air.leads_in and any(LEAD_IN_S[0] < wait < LEAD_IN_S[1] for wait in waits):
            return True
        dull = interest.max() > BREAKING * interest[shown].max(initial=0)
        due = on_air.start + self.count(self.settings.typical_shot_s / 2) if dull else on_air.due
        return now >= min(due, on_air.due) and not any(-0.7 < wait < 1.5 for wait in waits)

    def _run_idioms(
        self, situations: Situations, seconds: float, path: TreeChoice | None
    ) -> list[RunningAction]:
        """Every actor's idiom keeps time, on air or not. Returns what the subject's asks for."""
        tempo = Settings().typical_shot_s / self.settings.typical_shot_s
        asked = []
        for actor, name in enumerate(situations.tree.names):
            if name not in self.idioms:
                self.idioms[name] = TreeRunner(self.style.tree, 1)
            facts = {fact: table[0, actor, None] for fact, table in situations.facts.items()}
            actions = self.idioms[name].step(facts, seconds * tempo / situations.lengths[0, actor])
            if path and actor == path.subject:
                asked = actions or self.idioms[name].step(facts, 0)  # an idiom has just ended
        return asked
