"""Lists what a blocked story has its actors do, so that the director need not guess it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..maths.arrays import flat, length, runs
from ..model.marks import SCRIPTED
from ..model.story import Deed
from ..model.story_verbs import CONTACT, TALKING
from .blocking.schedule import StepSchedule
from .blocking.timeline import ClipStrip
from .expand.steps import StoryStep, leaves_of

# By clip label: the kind of event, its phrase, and the index that it happens on.
CLIP_DEEDS = {
    "fall": ("fall", "", "ground"),
    "sit_down": ("sit", "", CONTACT),
    "stand_up": ("stand", "", ""),
    "get_up": ("stand", "gets up", ""),
    "wave": ("wave", "", ""),
    "cheer": ("react", "cheers", ""),
    "stagger": ("react", "staggers", ""),
    "double_over": ("react", "doubles over", ""),
    "block": ("react", "blocks", "impact"),
    "dodge": ("react", "dodges", "impact"),
    "duck": ("react", "ducks", "lowest"),
}
BLOW_LABELS = ("strike", "jab", "kick", "shove")
# With those, these are all the labels whose meaning is known. Any other clip may show anything.
OTHER_LABELS = ("jump", "leap", "throw", "idle", "talk", "listen", "seated", "lying", "guard")
GAITS = ("walk", "run")
MIN_WALK_M, RUNNING_M_PER_S = 0.5, 2.4  # anything shorter is a shuffle into place
# An entrance is an actor's first deed, and brings it from this far from the others to this near.
ENTRANCE_M, ENTRANCE_STRENGTH = (4.5, 3.0), 0.4
AIR_BLOW_STRENGTH = 0.5


def list_deeds(
    schedule: StepSchedule, ids: Mapping[StoryStep, str], first: int, count: int
) -> tuple[Deed, ...]:
    """The deeds in the story's `count` frames, which start at `first`. `ids` are the actions'."""
    deeds, related = [], _related_roles(schedule)
    for name in schedule.state.cast.performers:
        own = _ActorDeeds(schedule, ids, name, count)
        deeds += [*own.deeds(), *own.scripted_spans(related[name])]
    return tuple(
        replace(d, start=first + d.start, end=first + min(d.end, count - 1), peak=first + d.peak)
        for d in deeds
        if d.peak < count
    )


def _related_roles(schedule: StepSchedule) -> dict[str, list[str]]:
    """For each role, those whom it goes to, turns to, looks at or hits, or who do so to it."""
    state = schedule.state
    related: dict[str, list[str]] = {name: [] for name in state.timelines}
    for step in (step for step in leaves_of(schedule.actions) if step.actor and not step.skipped):
        targets = (step.arguments.get(key, "") for key in ("to", "aim", "facing"))
        for other in filter(state.is_role, targets):
            related[step.actor].append(other)
            related[other].append(step.actor)
    starts = {name: actor.facing for name, actor in state.story.actors.items()}
    for name, faced in starts.items():  # two who are set face to face
        if isinstance(faced, str) and starts.get(faced) == name:
            related[name].append(faced)
    return {name: sorted(set(others) - {name}) for name, others in related.items()}


class _ActorDeeds:
    def __init__(
        self, schedule: StepSchedule, ids: Mapping[StoryStep, str], name: str, count: int
    ) -> None:
        self.schedule, self.ids, self.name, self.count = schedule, ids, name, count
        self.state, self.timeline = schedule.state, schedule.state.timelines[name]
        self.strips = [
            s for s in (*self.timeline.strips, *self.timeline.gestures) if s.first < count
        ]

    def deeds(self) -> list[Deed]:
        deeds = [deed for strip in self.strips for deed in self._of_strip(strip)]
        deeds += self._lines()
        earliest = min(deeds, key=lambda deed: deed.start, default=None)
        if earliest and earliest.kind in GAITS and self._joins_others(earliest):
            deeds.append(replace(earliest, kind="enter", phrase="", strength=ENTRANCE_STRENGTH))
        return deeds

    def scripted_spans(self, related: list[str]) -> Iterator[Deed]:
        """All its frames, but for clips of no known meaning, and moves made with no clip."""
        known = np.ones(self.count, bool)
        for move in self.timeline.moves:
            known[move.first : move.last + 1] &= not move.slides
        for spin in self.timeline.spins:
            known[spin.first : spin.first + len(spin.angles)] = False
        for strip in self.strips:
            if strip.label in ("jump", "leap"):
                known[strip.first : strip.last + 1] = True
        for strip in (strip for strip in self.strips if not self._is_known(strip)):
            known[strip.first : strip.last + 1] = False
        for span in runs(known):
            yield Deed(SCRIPTED, (self.name, *related), span.start, span.stop - 1, span.start)

    def _is_known(self, strip: ClipStrip) -> bool:
        if strip.label is None:
            return strip.step.arguments.get("gait", "walk") in GAITS
        return strip.label in (*CLIP_DEEDS, *OTHER_LABELS, *GAITS) or self._is_blow(strip)

    def _is_blow(self, strip: ClipStrip) -> bool:
        """A clip of the user's own is a blow if a `strike` aims it."""
        aimed = (
            "aim" in strip.step.arguments and strip.step.parent and strip.step.parent.do == "strike"
        )
        return strip.label in BLOW_LABELS or bool(aimed)

    def _deed(
        self, kind: str, step: StoryStep, start: int, end: int, peak: int | None = None
    ) -> Deed:
        end = min(end, self.count - 1)
        peak = (start + end) // 2 if peak is None else peak
        return Deed(kind, (self.name,), start, end, peak, action=self.ids[step.action])

    def _toward(self, deed: Deed, target: object) -> Deed:
        if isinstance(target, str) and self.state.is_role(target) and target != self.name:
            return replace(deed, roles=(*deed.roles, target))
        return deed

    def _of_strip(self, strip: ClipStrip) -> Iterator[Deed]:
        step, label = strip.step, strip.label
        indices = self.schedule.slots[step].indices
        # One that was interrupted never came to its moment.
        reached = {index: frame for index, frame in indices.items() if frame <= strip.last}
        if label is None or label in GAITS:
            yield from self._travel(strip)
        elif self._is_blow(strip):
            if (contact := reached.get(CONTACT)) is not None:
                yield self._blow(strip, contact)
        elif label in ("jump", "leap"):
            start, end = indices.get("takeoff", strip.first), indices.get("landing", strip.last)
            if end <= strip.last:
                yield self._deed("jump", step, start, end)
                yield self._deed("land", step, end, end, end)
        elif label == "throw" and (release := reached.get("release")) is not None:
            throw = replace(
                self._deed("launch", step, release, release, release), phrase="is thrown by {}"
            )
            for prop, timeline in self.state.timelines.items():
                if any(c.of == self.name and c.last == release for c in timeline.carries):
                    yield replace(throw, roles=(prop, self.name))
        elif label in CLIP_DEEDS:
            kind, phrase, index = CLIP_DEEDS[label]
            deed = replace(
                self._deed(kind, step, strip.first, strip.last, reached.get(index)), phrase=phrase
            )
            if kind == "fall":  # the rest of the clip lies still
                deed = replace(deed, end=deed.peak)
            yield self._toward(deed, _argument(step.parent, "to") if kind == "wave" else None)

    def _travel(self, strip: ClipStrip) -> Iterator[Deed]:
        """A walk or a run, by its speed. A gait's clip that is simply played is what it says."""
        step, last = strip.step, min(strip.last, self.count - 1)
        if strip.label:
            yield self._deed(strip.label, step, strip.first, last)
            return
        steps = length(
            flat(np.diff(self.timeline.track(np.arange(strip.first, last + 1))[0], axis=0))
        )
        if self._is_known(strip) and steps.sum() > MIN_WALK_M:
            fast = np.median(steps) * self.state.cast.fps > RUNNING_M_PER_S
            yield self._deed("run" if fast else "walk", step, strip.first, last)

    def _blow(self, strip: ClipStrip, contact: int) -> Deed:
        step, label = strip.step, str(strip.label)
        kicks = self.state.cast.performers[self.name].limb(label).startswith("foot")
        deed = self._deed("kick" if kicks else "strike", step, contact, contact, contact)
        # A blow that is dodged has no aim. The one who answers it is in the same action.
        answers = {
            each.arguments["clip"]: each.actor
            for each in (step.parent.steps if step.parent else ())
            if each.do == "animate" and each.actor != self.name and not each.skipped
        }
        deed = self._toward(deed, step.arguments.get("aim") or answers.get("dodge"))
        if not deed.roles[1:]:
            phrase = "shoves" if label == "shove" else ""
            return replace(
                deed, phrase=phrase, strength=1 if "aim" in step.arguments else AIR_BLOW_STRENGTH
            )
        if answers.keys() & {"dodge", "block"}:
            return replace(deed, phrase="kicks at {}" if kicks else "strikes at {}")
        return replace(deed, phrase="shoves {}" if label == "shove" else "")

    def _lines(self) -> Iterator[Deed]:
        for step in leaves_of(self.schedule.actions):
            speaks = step.do == "mark" and step.arguments.get("property") == TALKING
            if speaks and step.actor == self.name:
                slot = self.schedule.slots[step]
                if slot.first < min(slot.last, self.count):
                    line = self._deed("talk", step, slot.first, slot.last - 1)
                    yield self._toward(line, _argument(step.parent, "to"))

    def _joins_others(self, walk: Deed) -> bool:
        frames = np.array([walk.start, walk.end])
        own, gaps = self.timeline.track(frames)[0], [np.full(2, np.inf)]
        for other in self.state.cast.performers.keys() - {self.name}:
            timeline = self.state.timelines[other]
            there = timeline.track(frames)[0][1]
            gaps.append(np.where(timeline.present(frames)[1], length(own - there), np.inf))
        far, near = np.min(gaps, axis=0)
        return bool(far > ENTRANCE_M[0] and near < ENTRANCE_M[1])


def _argument(step: StoryStep | None, name: str) -> object:
    return step.arguments.get(name) if step else None
