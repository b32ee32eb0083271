"""Macro expansion of actions: binds parameters, resolves times, and collects faults."""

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

MAX_NAME_BYTES = 63  # Blender's limit


@dataclass(frozen=True)
class _Argument:
    """A value, and where it was first written. The value is None if it is missing or invalid."""

    value: Any
    where: str
    key: str


Scope = Mapping[str, _Argument]
Siblings = Mapping[str, StoryStep]  # by name


def expand_actions(story: Story, faults: list[str]) -> list[StoryStep]:
    """A tree of steps for each of the story's actions. What is wrong is added to `faults`."""
    return _Expander(story, faults).sequence(story.actions, None)


class _Expander:
    def __init__(self, story: Story, faults: list[str]) -> None:
        self.story, self.faults, self.count = story, faults, 0
        self.scopes: dict[StoryStep | None, Scope] = {None: {}}  # the arguments of each parent

    def sequence(self, actions: Sequence[StoryAction], parent: StoryStep | None) -> list[StoryStep]:
        """Expand sibling actions, which can refer to each other's times by name."""
        known = [*VERBS, *self.story.definitions]
        actions = [replace(action, do=match_choice(action.do, known)) for action in actions]
        steps = [self._step(action, parent) for action in actions]
        named: dict[str, StoryStep] = {}
        for action, step in zip(actions, steps, strict=True):
            if action.name in (*named, "start", "end", "previous"):
                self._fault(action.where("name"), f"the name '{action.name}' is taken. Change it.")
            elif action.name:
                named[action.name] = step
        for number, (action, step) in enumerate(zip(actions, steps, strict=True)):
            siblings = named | ({"previous": steps[number - 1]} if number else {})
            self._resolve_times(action, step, siblings)
            if step.do == "translate" and "line_up" in step.arguments:
                self._resolve_line_up(action, step, named)
        if parent:
            definition = self.story.definitions[parent.do]
            for index, time in definition.indices.items():
                given = _Argument(time, definition.where("indices", index), index)
                ref = self._time_ref(given, parent, named)
                parent.indices[index] = ref or TimeRef(parent, "start")
        return steps

    def _fault(self, where: str, cause: str) -> None:
        self.faults.append(f"{where}: {cause}".strip())

    def _step(self, action: StoryAction, parent: StoryStep | None) -> StoryStep:
        step = StoryStep(action.do, action.name, parent.where if parent else action.where(), parent)
        self.count += 1
        if self.count > MAX_STEPS:
            raise UserError(f"{step.where}: the story has more than {MAX_STEPS} steps by here.")
        definition = None if action.do in VERBS else self.story.definitions.get(action.do)
        if definition is None and action.do not in VERBS:
            hint = suggestion(action.do, [*self.story.definitions, *VERBS])
            self._fault(action.where("do"), f"unknown action '{action.do}'. {hint}")
            step.skipped = True
            return step
        before = len(self.faults)
        parameters = definition.parameters if definition else VERBS[action.do]
        bound = self.scopes[step] = self._bind(action, parameters, self.scopes[parent])
        step.arguments = {key: each.value for key, each in bound.items() if each.value is not None}
        required = (key for key, parameter in parameters.items() if not parameter.optional)
        step.skipped = any(key not in step.arguments for key in required)
        if definition is None:
            step.skipped = step.skipped or not self._check_verb(action, step, bound)
        elif (chain := _ancestry(step)).count(step.do) > 1 or len(chain) > MAX_DEFINITION_LEVELS:
            deep = f"is nested too deeply, past the limit of {MAX_DEFINITION_LEVELS} levels"
            cause = "uses itself" if chain.count(step.do) > 1 else deep
            self._fault(action.where("do"), f"'{step.do}' {cause}: {' > '.join(chain)}.")
            step.skipped = True
        elif not step.skipped:
            step.steps = self.sequence(definition.steps, step)
            step.skipped = not step.steps
        step.skipped = step.skipped or (not step.steps and len(self.faults) > before)
        return step

    def _bind(
        self, action: StoryAction, parameters: Mapping[str, ActionParameter], scope: Scope
    ) -> Scope:
        """An argument for each parameter: substituted, given its default, and type-checked."""
        hints = ""
        for key in action.arguments:
            if key not in parameters:
                hints += (hint := suggestion(key, [*parameters, *TIMING_KEYS]))
                self._fault(action.where(key), f"'{action.do}' has no argument '{key}'. {hint}")
        bound = {}
        for key, parameter in parameters.items():
            given = _Argument(action.arguments.get(key), action.where(key), key)
            if given.value is None and parameter.default is None and not parameter.optional:
                if f"'{key}'?" not in hints:
                    self._fault(action.where(), f"'{action.do}' needs the argument '{key}'.")
            else:
                given = self._substitute(given, scope)
            if given.value is None and parameter.default is not None:
                given = _Argument(parameter.default, given.where, key)
            try:
                if given.value is not None:
                    given = replace(given, value=read_argument(self.story, parameter, given.value))
            except ValueError as fault:
                self._fault(given.where, f"'{given.key}' {fault}")
                given = replace(given, value=None)
            bound[key] = given
        return bound

    def _substitute(self, given: _Argument, scope: Scope) -> _Argument:
        """The argument with each "$name" replaced by that parameter's value."""
        value = given.value
        if isinstance(value, tuple):
            items = [self._substitute(replace(given, value=v), scope).value for v in value]
            kept = tuple(item for item in items if item is not None)
            return replace(given, value=kept if kept or not items else None)
        if not (isinstance(value, str) and value.startswith("$")):
            return given
        if value[1:] not in scope:
            hint = suggestion(value, [f"${name}" for name in scope])
            self._fault(given.where, f"'{value}' is not a parameter here. {hint}")
        return scope.get(value[1:], replace(given, value=None))

    def _check_verb(self, action: StoryAction, step: StoryStep, bound: Scope) -> bool:
        """Check a verb's rules beyond the types of its arguments. False if it cannot run."""
        given, story = step.arguments, self.story
        needs_body = step.do in ("animate", "look", "carry") or "gait" in given
        if needs_body and step.actor not in story.actors:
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
        if step.do == "mark" and not 0 < len(given["property"].encode()) <= MAX_NAME_BYTES:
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

    def _resolve_line_up(self, action: StoryAction, step: StoryStep, named: Siblings) -> None:
        clips = [name for name, other in named.items() if other.do == "animate"]
        if (name := step.arguments["line_up"]) not in clips:
            cause = f"'line_up' must name an 'animate' step, not '{name}'."
            self._fault(action.where("line_up"), f"{cause} {suggestion(name, clips)}")
        elif not (step.skipped or (blow := named[name]).skipped):
            step.line_up = blow if self._has_index(blow, CONTACT, step.where) else None

    def _resolve_times(self, action: StoryAction, step: StoryStep, siblings: Siblings) -> None:
        """Set the step's start, sync, end and duration from what the action says."""

        def ref(key: str, time: Time | None, index: str = "start") -> TimeRef | None:
            given = _Argument(time, action.where(key), key)
            return self._time_ref(given, step.parent, siblings, index)

        starts = [key for key in ("start", "after") if getattr(action, key) is not None]
        if len(starts := starts + ["sync"] * len(action.sync)) > 1:
            keys = " and ".join(f"'{key}'" for key in starts)
            self._fault(action.where(starts[-1]), f"{keys} each say when it starts. Keep one.")
        start = ref("start", action.start) or ref("after", action.after, "end")
        for index, time in action.sync.items():
            where = step.where if step.parent else action.where("sync")
            if (start := ref("sync", time)) and self._has_index(step, index, where):
                step.sync = index
        before = siblings.get("previous")
        step.start = start or (TimeRef(before, "end") if before else TimeRef(step.parent, "start"))
        step.end = ref("end", action.end, "end")
        if duration := ref("duration", action.duration):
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

    def _time_ref(
        self, given: _Argument, parent: StoryStep | None, siblings: Siblings, index: str = "start"
    ) -> TimeRef | None:
        """Parse a time such as "hit.contact + 0.5". None if it is absent or has a fault."""
        time, where, key, scope = given.value, given.where, given.key, self.scopes[parent]
        if time is None:
            return None
        for name in re.findall(rf"\${NAME}", str(time)):
            if (value := self._substitute(_Argument(name, where, key), scope).value) is None:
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
        if (other := siblings.get(moment.name)) is None:
            hint = suggestion(moment.name, siblings) or "Give an action that name."
            self._fault(where, f"'{key}' names '{moment.name}', and no action has it. {hint}")
            return None
        index = moment.index or index
        known = self._has_index(other, index, other.where if parent else where)
        return TimeRef(other, index if known else "start", moment.seconds)

    def _has_index(self, step: StoryStep, index: str, where: str) -> bool:
        """Whether the step has that index. If not, a fault is added."""
        definition = self.story.definitions.get(step.do)
        if (step.skipped and not definition) or index in ("start", "end"):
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


def _ancestry(step: StoryStep) -> list[str]:
    return [*(_ancestry(step.parent) if step.parent else ()), step.do]
