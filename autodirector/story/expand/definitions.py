"""Fills in each action's definition, down to verbs, and finds what is wrong on the way."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import UserError, suggestion
from ...core.limits import MAX_DEFINITION_LEVELS, MAX_STEPS
from ...model.story import ActionParameter, Story, StoryAction, Time
from ...model.story_verbs import CONTACT, NAME, PEAK, TIMING_KEYS, VERBS, read_moment
from .arguments import match_choice, read_argument
from .steps import StoryStep, TimeRef

LONGEST_NAME = 63  # bytes, in Blender


@dataclass(frozen=True)
class _Bound:
    """An argument, and where it was first written. None is one that is left out, or unsound."""

    value: Any
    where: str
    key: str


Scope = Mapping[str, _Bound]


def expand_actions(story: Story, faults: list[str]) -> list[StoryStep]:
    return _Expander(story, faults).sequence(story.actions, None, {})


class _Expander:
    def __init__(self, story: Story, faults: list[str]) -> None:
        self.story, self.faults, self.count = story, faults, 0

    def sequence(
        self, actions: Sequence[StoryAction], parent: StoryStep | None, scope: Scope
    ) -> list[StoryStep]:
        known = [*VERBS, *self.story.definitions]
        actions = [replace(action, do=match_choice(action.do, known)) for action in actions]
        steps = [self._step(action, parent, scope) for action in actions]
        named: dict[str, StoryStep] = {}
        for action, step in zip(actions, steps, strict=True):
            if action.name in (*named, "start", "end", "previous"):
                self._fault(action.where("name"), f"the name '{action.name}' is taken. Change it.")
            elif action.name:
                named[action.name] = step
        for number, (action, step) in enumerate(zip(actions, steps, strict=True)):
            around = named | ({"previous": steps[number - 1]} if number else {})
            self._time(action, step, around, scope)
            if step.do == "translate" and "line_up" in step.arguments:
                self._line_up(action, step, named)
        if parent:
            definition = self.story.definitions[parent.do]
            for index, time in definition.indices.items():
                where = definition.where("indices", index)
                cue = self._cue(time, index, where, parent, named, scope)
                parent.indices[index] = cue or TimeRef(parent, "start")
        return steps

    def _fault(self, where: str, cause: str) -> None:
        self.faults.append(f"{where}: {cause}".strip())

    def _step(self, action: StoryAction, parent: StoryStep | None, scope: Scope) -> StoryStep:
        step = StoryStep(action.do, action.name, parent.where if parent else action.where(), parent)
        self.count += 1
        if self.count > MAX_STEPS:
            raise UserError(f"{step.where}: the story has more than {MAX_STEPS} steps by here.")
        definition = None if action.do in VERBS else self.story.definitions.get(action.do)
        if definition is None and action.do not in VERBS:
            hint = suggestion(action.do, [*self.story.definitions, *VERBS])
            self._fault(action.where("do"), f"unknown action '{action.do}'. {hint}")
            step.idle = True
            return step
        before = len(self.faults)
        parameters = definition.parameters if definition else VERBS[action.do]
        bound = self._bind(action, parameters, scope)
        step.arguments = {key: each.value for key, each in bound.items() if each.value is not None}
        step.idle = any(k not in step.arguments and not p.optional for k, p in parameters.items())
        if definition is None:
            step.idle = step.idle or not self._is_sound(action, step, bound)
        elif (chain := _chain(step)).count(step.do) > 1 or len(chain) > MAX_DEFINITION_LEVELS:
            deep = f"is nested too deeply, past the limit of {MAX_DEFINITION_LEVELS} levels"
            cause = "uses itself" if chain.count(step.do) > 1 else deep
            self._fault(action.where("do"), f"'{step.do}' {cause}: {' > '.join(chain)}.")
            step.idle = True
        elif not step.idle:
            step.steps = self.sequence(definition.steps, step, bound)
            step.idle = not step.steps
        step.idle = step.idle or (not step.steps and len(self.faults) > before)
        return step

    def _bind(
        self, action: StoryAction, parameters: Mapping[str, ActionParameter], scope: Scope
    ) -> Scope:
        meant = ""
        for key in action.arguments:
            if key not in parameters:
                meant += (hint := suggestion(key, [*parameters, *TIMING_KEYS]))
                self._fault(action.where(key), f"'{action.do}' has no argument '{key}'. {hint}")
        bound = {}
        for key, parameter in parameters.items():
            given = _Bound(action.arguments.get(key), action.where(key), key)
            if given.value is None and parameter.default is None and not parameter.optional:
                if f"'{key}'?" not in meant:
                    self._fault(action.where(), f"'{action.do}' needs the argument '{key}'.")
            else:
                given = self._filled(given, scope)
            if given.value is None and parameter.default is not None:
                given = _Bound(parameter.default, given.where, key)
            try:
                if given.value is not None:
                    value = read_argument(self.story, parameter, given.value)
                    given = _Bound(value, given.where, given.key)
            except ValueError as fault:
                self._fault(given.where, f"'{given.key}' {fault}")
                given = _Bound(None, given.where, given.key)
            bound[key] = given
        return bound

    def _filled(self, given: _Bound, scope: Scope) -> _Bound:
        """With each "$name" replaced by that parameter's value."""
        value = given.value
        if isinstance(value, tuple):
            items = [self._filled(_Bound(v, given.where, given.key), scope).value for v in value]
            kept = tuple(item for item in items if item is not None)
            return _Bound(kept if kept or not items else None, given.where, given.key)
        if not (isinstance(value, str) and value.startswith("$")):
            return given
        if value[1:] not in scope:
            hint = suggestion(value, [f"${name}" for name in scope])
            self._fault(given.where, f"'{value}' is not a parameter here. {hint}")
        return scope.get(value[1:], _Bound(None, given.where, given.key))

    def _is_sound(self, action: StoryAction, step: StoryStep, bound: Scope) -> bool:
        """What a verb asks beyond the types of its arguments."""
        given, story = step.arguments, self.story
        bodily = step.do in ("animate", "look", "carry") or "gait" in given
        if bodily and step.actor not in story.actors:
            cause = f"'{step.actor}' is a prop, and '{step.action.do}' takes an actor."
            self._fault(bound["actor"].where, f"{cause} {suggestion(step.actor, story.actors)}")
            return False
        for key in ("clip", "gait"):
            if key in given and given[key] not in (clips := story.clips_of(step.actor)):
                hint = suggestion(given[key], clips)
                self._fault(bound[key].where, f"'{step.actor}' has no clip '{given[key]}'. {hint}")
                return False
        if step.do == "carry" and given["prop"] not in story.props:
            hint = suggestion(given["prop"], story.props)
            self._fault(bound["prop"].where, f"only a prop can be carried. {hint}")
        if step.do == "mark" and not 0 < len(given["property"].encode()) <= LONGEST_NAME:
            self._fault(bound["property"].where, "'property' must have 1 to 63 letters.")
        for key in ("to", "aim"):
            if key in given and given[key] == step.actor:
                self._fault(bound[key].where, f"'{bound[key].key}' names '{step.actor}' itself.")
        if "aim" in given:
            self._has_index(step, CONTACT, step.where)
        if step.do == "rotate" and ("to" in given) == ("by" in given):
            if "to" in given or not {"to", "by"} & set(action.arguments):
                self._fault(step.where, f"'{step.action.do}' takes either 'to' or 'by'.")
            return False
        return True

    def _line_up(
        self, action: StoryAction, step: StoryStep, named: Mapping[str, StoryStep]
    ) -> None:
        clips = [name for name, other in named.items() if other.do == "animate"]
        if (name := step.arguments["line_up"]) not in clips:
            cause = f"'line_up' must name an 'animate' step, not '{name}'."
            self._fault(action.where("line_up"), f"{cause} {suggestion(name, clips)}")
        elif not (step.idle or named[name].idle) and self._has_index(
            named[name], CONTACT, step.where
        ):
            step.line_up = named[name]

    def _time(
        self, action: StoryAction, step: StoryStep, around: Mapping[str, StoryStep], scope: Scope
    ) -> None:
        def cue(key: str, time: Time | None, index: str = "start") -> TimeRef | None:
            where = action.where(key)
            return self._cue(time, key, where, step.parent, around, scope, index)

        starts = [key for key in ("start", "after") if getattr(action, key) is not None]
        if len(starts := starts + ["sync"] * len(action.sync)) > 1:
            said = " and ".join(f"'{key}'" for key in starts)
            self._fault(action.where(starts[-1]), f"{said} each say when it starts. Keep one.")
        start = cue("start", action.start) or cue("after", action.after, "end")
        for index, time in action.sync.items():
            where = step.where if step.parent else action.where("sync")
            if (start := cue("sync", time)) and self._has_index(step, index, where):
                step.sync = index
        before = around.get("previous")
        step.start = start or (TimeRef(before, "end") if before else TimeRef(step.parent, "start"))
        step.end = cue("end", action.end, "end")
        if duration := cue("duration", action.duration):
            if duration.step is not step.parent or duration.seconds <= 0:
                self._fault(action.where("duration"), "'duration' must be seconds, above 0.")
            elif step.end and step.end.index != "deadline":
                self._fault(action.where("end"), "give 'end' or 'duration', not both.")
            else:
                step.duration = duration.seconds
        first, last = step.start, step.end
        alike = last and (last.step, last.index) == (first.step, first.index)
        if last and alike and last.seconds <= first.seconds:
            cause = f"'{step.do}' ends ({action.end}) before it starts ({action.start or 0})."
            self._fault(action.where("end"), f"{cause} Make 'end' later.")
            step.end = None

    def _cue(
        self,
        time: Time | None,
        key: str,
        where: str,
        parent: StoryStep | None,
        around: Mapping[str, StoryStep],
        scope: Scope,
        index: str = "start",
    ) -> TimeRef | None:
        if time is None:
            return None
        for name in re.findall(rf"\${NAME}", str(time)):
            if (value := self._filled(_Bound(name, where, key), scope).value) is None:
                return None
            text = f"{value:f}" if isinstance(value, float) else str(value)
            time = str(time).replace(name, text, 1)
        try:
            moment = read_moment(time)
        except ValueError as fault:
            self._fault(where, f"'{key}' {fault}")
            return None
        if moment.name is None or (moment.name, moment.index) == ("start", None):
            return TimeRef(parent, "start", moment.seconds)
        if (moment.name, moment.index, key) == ("end", None, "end") and parent:
            return TimeRef(parent, "deadline", moment.seconds)
        if (other := around.get(moment.name)) is None:
            hint = suggestion(moment.name, around) or "Give an action that name."
            self._fault(where, f"'{key}' names '{moment.name}', and no action has it. {hint}")
            return None
        index = moment.index or index
        known = self._has_index(other, index, other.where if parent else where)
        return TimeRef(other, index if known else "start", moment.seconds)

    def _has_index(self, step: StoryStep, index: str, where: str) -> bool:
        definition = self.story.definitions.get(step.do)
        if (step.idle and not definition) or index in ("start", "end"):
            return True
        if step.do == "animate":
            label = step.arguments["clip"]
            known = list(self.story.clips_of(step.actor)[label].indices)
            owner = f"the clip '{label}' of '{step.actor}'"
            fix = f" Give it one: indices = {{ {index} = SECONDS }}."
        else:
            known = list(definition.indices) if definition else [PEAK] * (step.do == "translate")
            owner, fix = f"'{step.name or step.do}'", ""
        if index not in known:
            hint = suggestion(index, [*known, "start", "end"])
            self._fault(where, f"{owner} has no index '{index}'. {hint}{fix}")
        return index in known


def _chain(step: StoryStep) -> list[str]:
    return [*(_chain(step.parent) if step.parent else ()), step.do]
