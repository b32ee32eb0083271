"""Finds every fault in a story that can be found without Blender."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...core.errors import suggestion
from ...model.story import Story, StoryAction, StoryActor, StoryBlock, StoryClip, StoryPlace
from ...model.story_verbs import TIMING_KEYS, VERBS
from .arguments import match_choice, read_target
from .definitions import MAX_NAME_BYTES, expand_actions
from .steps import StoryStep, leaves_of


def validate_story(story: Story, faults: list[str]) -> list[StoryStep]:
    """Expand the story's actions, adding to `faults`. Schedule them only if there are none."""
    faults += _name_faults(story)
    faults += _placement_faults(story)
    faults += _clip_faults(story.clips, story.clips)
    for actor, role in story.actors.items():
        clips = story.clips_of(actor)
        faults += _clip_faults({label: clips[label] for label in role.clips}, clips)
    for name in story.definitions:
        faults += _definition_faults(story, name)
    actions = expand_actions(story, faults)
    faults += _overlap_faults(story, actions)
    if not (story.actors or story.props or faults):
        faults.append(f"{story.where()}: has no actors or props. Add one, as in [actors.Anna].")
    return actions


def normalise_spelling(story: Story, actions: list[StoryStep]) -> Story:
    """The story with each action's name and choices spelled as they are defined."""

    def normalised(action: StoryAction, step: StoryStep) -> StoryAction:
        texts = {k: step.arguments[k] for k, v in action.arguments.items() if isinstance(v, str)}
        return replace(action, do=step.do, arguments={**action.arguments, **texts})

    return replace(story, actions=tuple(map(normalised, story.actions, actions)))


def _named_parts(story: Story) -> Iterator[tuple[str, str, StoryPlace | StoryBlock | StoryActor]]:
    yield from (("a place", *each) for each in story.places.items())
    yield from (("a block", *each) for each in story.set.blocks.items())
    yield from (("an actor", *each) for each in story.actors.items())
    yield from (("a prop", *each) for each in story.props.items())


def _name_faults(story: Story) -> Iterator[str]:
    kinds: dict[str, str] = {}
    for kind, name, part in _named_parts(story):
        if name in kinds:
            yield f"{part.where()}: '{name}' is both {kinds[name]} and {kind}. Rename one."
        size = len(name.encode(errors="replace"))
        if not 0 < size <= MAX_NAME_BYTES or name[0] == "$" or not name.isprintable():
            yield f"{part.where()}: {name!r} must have 1 to 63 letters, and not start with $."
        kinds[name] = kind


def _placement_faults(story: Story) -> Iterator[str]:
    parts = {name: part for _, name, part in _named_parts(story)}
    for name, part in parts.items():
        for key in ("at", "facing"):
            if isinstance(value := getattr(part, key), str):
                try:
                    read_target(story, value)
                except ValueError as fault:
                    yield f"{part.where(key)}: '{key}' {fault}"
        chain = [name]
        while isinstance(at := parts[chain[-1]].at, str) and at in parts and at not in chain:
            chain.append(at)
        if at == name:
            yield f"{part.where('at')}: '{name}' is placed by itself: {' at '.join([*chain, at])}."
    for name, place in story.places.items():
        if place.at is not None and place.object is not None:
            yield f"{place.where('object')}: '{name}' has both 'at' and 'object'. Keep one."
    for name, prop in story.props.items():
        if prop.shape and prop.model:
            yield f"{prop.where('model')}: '{name}' has both 'shape' and 'model'. Keep one."


def _clip_faults(clips: Mapping[str, StoryClip], known: Mapping[str, StoryClip]) -> Iterator[str]:
    for label, clip in clips.items():
        if clip.source is None:
            hint = suggestion(label, known.keys() - {label})
            yield f"{clip.where()}: the clip '{label}' needs a 'source'. {hint}"
        for key in ("follows", "then"):
            if (other := getattr(clip, key)) is not None and other not in known:
                hint = suggestion(other, known)
                yield f"{clip.where(key)}: '{key}' names '{other}', which is not a clip. {hint}"


def _definition_faults(story: Story, name: str) -> Iterator[str]:
    """Faults in a definition's names. Its steps' arguments are checked where it is used."""
    definition, known = story.definitions[name], [*story.definitions, *VERBS]
    if name in VERBS:
        yield f"{definition.where()}: '{name}' is a built-in step. Give this another name."
    for key, parameter in definition.parameters.items():
        if key in TIMING_KEYS:
            yield f"{parameter.where()}: every action has '{key}'. Rename this parameter."
    for step in definition.steps:
        if match_choice(step.do, known) not in known:
            hint = suggestion(step.do, known)
            yield f"{step.where('do')}: unknown action '{step.do}'. {hint}"


def _overlap_faults(story: Story, actions: list[StoryStep]) -> Iterator[str]:
    """Faults where written times overlap on one channel. An overrun only delays the next step."""
    booked = defaultdict[tuple[str, str], list[tuple[float, float, StoryStep]]](list)
    end: float | None = None
    for number, action in enumerate(actions):
        ref = action.start
        follows = number and ref.step is actions[number - 1] and ref.index == "end"
        base = end if follows else None if ref.step else 0.0
        if base is None or action.sync != "start":
            end = None
            continue
        start = base + ref.seconds
        end = start + action.duration if action.duration else None
        if action.end and action.end.step is None:
            end = action.end.seconds
        taken = {
            (step.actor, channel)
            for step in leaves_of([action])
            if step.arguments.get("if_busy") == "wait" and step.actor == action.actor
            for channel in step.channels(step.actor in story.props)
        }
        for key in taken:
            booked[key].append((start, start + 1e-3 if end is None else end, action))
    for (actor, _), spans in booked.items():
        until, busy = -math.inf, actions[0]
        for start, stop, action in sorted(spans, key=lambda span: span[0]):
            if start < until - 1e-6:
                yield (
                    f"{action.where}: '{actor}' cannot '{action.do}' at {start:g} s, during "
                    f"'{busy.do}' ({busy.where}). Change a time, or use 'after'."
                )
            if stop > until:
                until, busy = stop, action
