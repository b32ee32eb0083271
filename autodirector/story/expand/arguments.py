"""Type-checks an action's arguments, and the names in them against the story."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...core.errors import suggestion
from ...core.names import fold_key
from ...core.schema import is_number, read_choice, read_flag, read_number
from ...model.story import ActionParameter, Story
from ...model.story_verbs import read_point


def match_choice(word: str, choices: Sequence[str]) -> str:
    """The choice that equals `word` but for case, spaces or hyphens; or else `word`."""
    alike = (choice for choice in choices if fold_key(choice) == fold_key(word))
    return word if word in choices else next(alike, word)


def read_argument(story: Story, parameter: ActionParameter, value: Any) -> Any:
    """The value as the parameter's type. Raises ValueError with what was expected."""
    match parameter.type:
        case "actor":
            return _read_name(value, [*story.actors, *story.props], "an actor or a prop")
        case "facing" if is_number(value):
            return read_number(value, -360, 360)
        case "place" | "facing":
            return read_target(story, value)
        case "places":
            several = isinstance(value, tuple) and not any(map(is_number, value))
            return tuple(read_target(story, each) for each in (value if several else (value,)))
        case "clip":
            own = (label for role in story.actors.values() for label in role.clips)
            labels = [*story.clips, *own]
            return _read_name(match_choice(str(value), labels), labels, "a clip")
        case "number":
            return read_number(value, *(parameter.range or (-1e9, 1e9)))
        case "flag":
            return read_flag(value)
        case "text" if parameter.choices:
            return read_choice(value, parameter.choices)
        case "text" if not isinstance(value, str):
            raise ValueError(f"must be text in quotes, not {value!r}.")
    return value


def read_target(story: Story, value: Any) -> Any:
    if isinstance(value, str):
        names = [*story.places, *story.set.blocks, *story.actors, *story.props]
        return _read_name(value, names, "a place, an actor or a prop")
    return read_point(value)


def _read_name(value: Any, names: list[str], thing: str) -> str:
    if not isinstance(value, str) or value not in names:
        hint = suggestion(str(value), names)
        raise ValueError(f"names {value!r}, which is not {thing} of this story. {hint}".strip())
    return value
