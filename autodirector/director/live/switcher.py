"""Live mode's loop: follows the shot on air, reassesses the scene, and decides when to cut."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.behaviour_tree import RunningAction, TreeRunner
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import length
from ...maths.random_streams import random_stream
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import KeptCamera, Shot
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import measure_motions
from ..camera.framing import Framing
from ..camera.poses import CameraPoses
from ..events.detection import detect_events
from ..events.event_tree import KEY_MOMENT_SCORE, EventTree
from ..events.idiom_facts import Situations, is_worth_waiting_for
from ..events.prediction.ballistics import fit_actor_arc
from ..hiding.attention import REVEAL_S, heed_hiding
from ..hiding.exposure import exposure, missed_reveals
from ..hiding.spans import reveals
from ..scoring.evaluator import CameraEvaluator
from ..scoring.visibility import SightLines
from ..shots.idioms import idiom_tempo
from ..shots.reasons import explain_shot
from ..shots.shot_offers import CUT_STEP_S
from . import shot_choice
from .camera_operator import AHEAD_S, LiveOperator
from .incremental_scene import SceneMonitor
from .prediction_window import extend_ongoing, extrapolate, is_taking_off, recent_past
from .shot_choice import TreeChoice

KEY_S = 0.125  # between the keys of a live camera
MEMORY_S, FOLLOW_MEMORY_S, HORIZON_S = 10.0, 1.5, 3.0
LENGTH_FACTORS, OUTGROWN_MIN_SHOTS = (0.75, 1.2), 2  # on the typical length, and on the least
INTERRUPT_RATIO, SHOWN_SIZES = 1.6, 3  # another actor this much more relevant cuts a shot short
LEAD_IN_S = (0.3, 1.4)  # how long before a predicted event a camera may be set up for it
HOLD_FOR_S = (-0.7, 1.5)  # a shot is not ended while its key moment is this near
MIN_EXTENT = 0.08  # of the frame; less, in proportion, for a subject under a metre
MIN_FILL, MAX_FILL, COLLISION_CLEARANCES = 0.45, 1.7, 0.6
UNKNOWN_S = 1e6


@dataclass
class OnAir:
    operator: LiveOperator
    start: int
    due: int  # when its time is up
    awaited: str  # the kind of the predicted event that it was set up for
    leads_in: bool  # it was set up with a predicted place in mind
    shot: Shot = field(repr=False)  # with its reason and scores, but no frames or keys yet


class LiveSwitcher:
    def __init__(self, monitor: SceneMonitor, style: Style, settings: Settings) -> None:
        self.monitor, self.style, self.settings = monitor, style, settings
        self.count, self.weighted = monitor.whole.count, settings.live_walk == "weighted"
        self.idioms: dict[str, TreeRunner] = {}
        self.on_air: OnAir | None = None
        self.reassessed = 0  # the frame of the last reassessment
        self.undecided = False  # a cut is put off until it is known where a throw is going

    def film(self, kept: Sequence[KeptCamera]) -> Work[list[tuple[OnAir, int]]]:
        """Each shot that went on air, and the frame after its last."""
        frames = self.monitor.whole.frames
        kept_spans = {c.frames.start - frames.start: c.frames.stop - frames.start for c in kept}
        aired, now = list[tuple[OnAir, int]](), 0
        while now < len(frames):
            if now in kept_spans:
                now, self.on_air = kept_spans[now], None
                continue
            done = now / len(frames)
            yield Progress("Filming live", done)
            last = min([len(frames), *(start for start in kept_spans if start > now)])
            step = min(self.count(KEY_S), last - now)
            step = next((n for n in range(step, 0, -1) if self._can_cut(now + n)), step)
            before = self.on_air
            yield from scale_progress(self._tick(now, step, last), done, done)
            assert self.on_air
            if self.on_air is before:
                aired.pop()
            aired.append((self.on_air, now := now + step))
        return aired

    def _can_cut(self, frame: int) -> bool:
        return self.monitor.whole.next_cut(frame) == frame

    def _tick(self, now: int, step: int, last: int) -> Work[None]:
        """Advance `step` frames, cutting first if need be. A cut is forced on frame `last`."""
        on_air, settings, can_cut = self.on_air, self.settings, self._can_cut(now)
        is_due = self.undecided or now - self.reassessed >= self.count(settings.live_reset_s)
        resets = not on_air or (is_due and can_cut)
        world, filmed = self.monitor.world, on_air.operator.cast if on_air else ()
        if resets or not world:
            world = yield from self.monitor.world_at(now, filmed)
        occlusion, framing = self._predict_framing(world, now, step)
        trouble = self._trouble(occlusion, framing) if on_air else "lost"
        may_cut = not on_air or trouble == "collides" or framing is None
        if on_air and not may_cut:
            # The clock is the one thing that a live director knows in advance.
            may_cut = min(now - on_air.start, last - now) >= self.count(settings.min_shot_s)
            may_cut = may_cut and can_cut
            if trouble == "outgrown":  # no emergency, but its time is up
                longest = self.count(OUTGROWN_MIN_SHOTS * settings.min_shot_s)
                on_air.due = min(on_air.due, on_air.start + longest)
                trouble = ""
        overdue = on_air and now + step - on_air.start > self.count(settings.max_shot_s)
        if resets or (may_cut and (trouble or overdue or self._is_in_flight(world, now))):
            world = yield from self.monitor.world_at(now, filmed)
            may_wait = bool(framing) and trouble != "collides" and not overdue
            yield from self._reassess(world, now, may_cut, bool(trouble or overdue), may_wait)
            occlusion, framing = self._predict_framing(world, now, step)
        assert self.on_air
        if not framing:
            yield from self._reassess(world, now, True, True)
            occlusion, framing = self._predict_framing(world, now, step)
        assert framing
        self.on_air.operator.step(framing, occlusion, step)

    def _is_in_flight(self, world: SceneModel, now: int) -> bool:
        """Whether the subject is a thrown prop, whose flight cannot wait for the next reset."""
        assert self.on_air
        props = (a for a in world.actors if a.is_prop and a.name == self.on_air.operator.cast[0])
        return not self.on_air.leads_in and any(fit_actor_arc(prop, now, world) for prop in props)

    def _predict_framing(
        self, world: SceneModel, now: int, step: int
    ) -> tuple[OcclusionQuery, Framing | None]:
        """A short prediction: enough to keep the camera on air on its subject."""
        past = recent_past(world, now, FOLLOW_MEMORY_S)
        future = extrapolate(past, 2 * KEY_S + AHEAD_S + 2 / world.rate)
        frames = len(past.frames) - 1 + step + np.array((0, self.count(AHEAD_S)))
        on_air = self.on_air
        framing = on_air.operator.framing(measure_motions(future), frames) if on_air else None
        return OcclusionQuery(future), framing

    def _trouble(self, occlusion: OcclusionQuery, framing: Framing | None) -> str:
        """What is about to go wrong: 'lost', 'collides', 'outgrown', or nothing."""
        assert self.on_air
        operator = self.on_air.operator
        if not framing:
            return "lost"
        frames = framing.frames[0] + np.array((0, 1))  # by the next key
        soon = np.array((KEY_S, 1.5 * KEY_S))[:, None]
        places = operator.body.value + soon * operator.body.speed
        clearance = self.settings.clearance_m
        cramped = occlusion.clearance(frames, places, clearance) < COLLISION_CLEARANCES * clearance
        through = occlusion.world.solid.cast(operator.body.value[None], places[1:]).blocked[0]
        if cramped.any() or through:
            return "collides"
        angles = operator.head.value + soon * operator.head.speed
        poses = CameraPoses.aimed(places, angles, operator.view)
        if exposure(occlusion, poses, framing.frames).any():
            return "lost"
        if missed_reveals(occlusion, poses, frames, (0, KEY_S)).max() == 1:
            return "lost"
        if operator.candidate.setup.cast == "set":
            filmed = (a for a in occlusion.world.actors if not occlusion.world.hidden(a, frames)[0])
            return "lost" * any(a.weight and a.present[-1] for a in filmed)
        if not SightLines(occlusion, framing.subject, frames, poses).visible().all():
            return "lost"
        actor = framing.subject.actor
        share = actor.size / length(actor.core[frames[0]] - places[0]) / (2 * operator.view.min())
        if share < MIN_EXTENT * min(1, actor.size) and not self.on_air.leads_in:
            return "lost"
        fill = framing.aim(places, operator.view).fill[0]
        return "outgrown" if fill < MIN_FILL or fill > MAX_FILL else ""

    def _reassess(
        self, world: SceneModel, now: int, may_cut: bool, must_cut: bool, may_wait: bool = False
    ) -> Work[None]:
        """Detect events in the recent past, predict, tick the idioms, and cut if it is time."""
        settings, past = self.settings, recent_past(world, now, MEMORY_S)
        events = yield from detect_events(measure_motions(past), OcclusionQuery(past), self.style)
        future, present = extrapolate(past, HORIZON_S, events), len(past.frames) - 1
        events = extend_ongoing(events, past, future)
        tree = EventTree(measure_motions(future), events, self.style, settings.seed, live=True)
        cut_frames = np.arange(present, len(future.frames), self.count(CUT_STEP_S))
        situations = Situations(tree, cut_frames)
        heed_hiding(situations)
        situations.facts["time"] = situations.facts["time"] + (now - present) / world.rate
        situations.facts["time_left"] = 0 * situations.facts["time"] + UNKNOWN_S
        cuts = may_cut and (must_cut or self._is_over(tree, now, present))
        random = random_stream(settings.seed, "walk", now)
        choice = shot_choice.walk_event_tree(tree, present, self.weighted, random) if cuts else None
        for actor, frame in reveals(future) if cuts else ():
            if 0 <= present + self.count(KEY_S) - frame <= self.count(REVEAL_S / 2):
                choice = TreeChoice(actor)
        self.undecided = bool(choice and may_wait and is_taking_off(past, choice.subject, events))
        cuts = cuts and not self.undecided
        if choice:
            shot_choice.apply_choice(situations, choice, present)
        asked = self._run_idioms(situations, (now - self.reassessed) / world.rate, choice)
        self.reassessed = now
        if cuts:
            self._cut(situations, choice, asked, now, random)

    def _cut(
        self,
        situations: Situations,
        choice: TreeChoice | None,
        asked: list[RunningAction],
        now: int,
        random: np.random.Generator,
    ) -> None:
        """Put the best camera for the chosen subject on air."""
        settings, tree, present = self.settings, situations.tree, int(situations.frames[0])
        reseeded = replace(settings, seed=int(random.integers(2**31)))  # new cameras for each shot
        evaluator = CameraEvaluator(situations, OcclusionQuery(tree.world), reseeded)
        leaving = None
        if self.on_air:
            leaving = shot_choice.outgoing_candidate(self.on_air.operator, tree.motions, present)
        candidate = shot_choice.best_candidate(evaluator, choice, asked, leaving)
        framing = Framing(tree.motions, candidate.setup, candidate.cast, situations.frames)
        action, frames = choice.action if choice else None, range(present, present + self.count(1))
        scores = candidate.scores(0, candidate.last)
        shot = replace(candidate.as_shot(tree.world, frames[:1]), scores=scores)
        shot = explain_shot(shot, situations, framing, frames, [action] if action else [])
        meaning = self.style.meanings.get(shot.meaning)
        seconds = settings.typical_shot_s * (meaning.length if meaning else 1)
        due = now + self.count(seconds * random.uniform(*LENGTH_FACTORS))
        arrival = situations.arrival[0, candidate.cast[0]]
        leads_in = arrival >= 0 and (candidate.setup.waits or arrival <= LEAD_IN_S[1] / CUT_STEP_S)
        awaited = action.kind if action and action.forecast else ""
        operator = LiveOperator(candidate, tree.motions, present, settings)
        self.on_air = OnAir(operator, now, due, awaited, leads_in, shot)

    def _is_over(self, tree: EventTree, now: int, present: int) -> bool:
        """Whether the shot's time is up, its event has gone, or something matters more."""
        assert self.on_air
        on_air = self.on_air
        cast = [tree.names.index(name) for name in on_air.operator.cast if name in tree.names]
        events = [leaf.event for actor in cast for leaf in tree.leaves[actor]]
        recent = {event.kind for event in events if event.end >= present - self.count(1)}
        if on_air.awaited and on_air.awaited not in recent:
            return True
        if not self.weighted:
            return now >= on_air.due
        interest = shot_choice.relevance(tree, present)
        motions = tree.motions
        shown = [a for a in cast if motions[a].near(motions[cast[0]], present, SHOWN_SIZES)]
        dull = interest.max() > INTERRUPT_RATIO * interest[shown].max(initial=0)
        if dull and interest.max() > KEY_MOMENT_SCORE:
            return True
        own = [leaf.event for leaf in tree.moments if leaf.event in events]
        own += [event for event in events if is_worth_waiting_for(event, tree)]
        waits = [(event.peak - present) / tree.world.rate for event in own]
        if not on_air.leads_in and any(LEAD_IN_S[0] < wait < LEAD_IN_S[1] for wait in waits):
            return True
        due = on_air.start + self.count(self.settings.typical_shot_s / 2) if dull else on_air.due
        holds = any(HOLD_FOR_S[0] < wait < HOLD_FOR_S[1] for wait in waits)
        return now >= min(due, on_air.due) and not holds

    def _run_idioms(
        self, situations: Situations, seconds: float, choice: TreeChoice | None
    ) -> list[RunningAction]:
        """Tick every actor's idiom, and return the shots that the chosen subject's asks for."""
        tempo, asked = idiom_tempo(self.settings), []
        for actor, name in enumerate(situations.tree.names):
            if name not in self.idioms:
                self.idioms[name] = TreeRunner(self.style.tree, 1)
            facts = {fact: table[0, actor, None] for fact, table in situations.facts.items()}
            idiom_s = seconds * tempo / situations.length_factors[0, actor]
            actions = self.idioms[name].step(facts, idiom_s)
            if choice and actor == choice.subject:
                asked = actions or self.idioms[name].step(facts, 0)  # an idiom has just ended
        return asked
