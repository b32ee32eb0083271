"""Checks a value against a parameter, and names against the story."""

from __future__ import annotations

from typing import Any

from ..model.errors import suggestion
from ..model.settings import read_choice, read_number
from ..model.story import Parameter, Story
from ..model.verbs import is_number, read_point


def targets(story: Story) -> list[str]:
    return [*story.places, *story.set.blocks, *story.actors, *story.props]


def read_argument(story: Story, parameter: Parameter, value: Any) -> Any:
    """Raises ValueError with what was wanted."""
    match parameter.type:
        case "actor":
            return _named(value, [*story.actors, *story.props], "an actor or a prop")
        case "facing" if is_number(value):
            return read_number(value, -360, 360)
        case "place" | "facing":
            return read_target(story, value)
        case "places":
            several = isinstance(value, tuple) and not any(map(is_number, value))
            return tuple(read_target(story, each) for each in (value if several else (value,)))
        case "clip":
            own = (label for role in story.actors.values() for label in role.clips)
            return _named(value, [*story.clips, *own], "a clip")
        case "number":
            return read_number(value, *(parameter.range or (-1e9, 1e9)))
        case "flag" if not isinstance(value, bool):
            raise ValueError(f"must be true or false, not {value!r}.")
        case "text" if parameter.choices and value not in parameter.choices:
            return read_choice(value, tuple(parameter.choices))
        case "text" if not isinstance(value, str):
            raise ValueError(f"must be text in quotes, not {value!r}.")
    return value


def read_target(story: Story, value: Any) -> Any:
    if isinstance(value, str):
        return _named(value, targets(story), "a place, an actor or a prop")
    return read_point(value)


def _named(value: Any, names: list[str], thing: str) -> str:
    if not isinstance(value, str) or value not in names:
        hint = suggestion(str(value), names)
        raise ValueError(f"names {value!r}, which is not {thing} of this story. {hint}".strip())
    return value
