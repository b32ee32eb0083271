"""The primitive verbs that story actions expand to, and parsers for moments and points."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.limits import MAX_POSITION_M, MAX_STORY_S
from ..core.schema import is_number
from .story import ActionParameter

TIMING_KEYS = ("do", "name", "start", "end", "duration", "after", "sync")
LIMBS = ("hand.L", "hand.R", "foot.L", "foot.R", "hips")
CONTACT = "contact"  # the index at which a clip's limb touches its aim
PEAK = "peak"  # the index at which a move is at its highest
TALKING = "talking"  # the keyed property that says who speaks
FILE_ENDINGS = (".blend", ".gltf", ".glb", ".fbx", ".bvh")

_ACTOR = ActionParameter("actor")
_PLACE = ActionParameter("place", optional=True)
_FACING = ActionParameter("facing", optional=True)
_EASING = ActionParameter("text", optional=True, choices=("smooth", "linear", "in", "out"))
_IF_BUSY = ActionParameter("text", "wait", choices=("wait", "interrupt", "skip"))

VERBS: Mapping[str, Mapping[str, ActionParameter]] = {
    "animate": {
        "actor": _ACTOR,
        "clip": ActionParameter("clip"),
        "layer": ActionParameter("text", "body", choices=("body", "upper")),
        "speed": ActionParameter("number", 1.0, range=(0.1, 10)),
        "in_place": ActionParameter("flag", False),
        "aim": _PLACE,
        "part": ActionParameter("text", "head", choices=("head", "chest", "belly", "arms")),
        "if_busy": _IF_BUSY,
    },
    "translate": {
        "actor": _ACTOR,
        "to": ActionParameter("place"),
        "via": ActionParameter("places", optional=True),
        "gait": ActionParameter("clip", optional=True),
        "speed": ActionParameter("number", optional=True, range=(0.1, 300)),
        "arc": ActionParameter("number", optional=True, range=(0, 1000)),
        "easing": _EASING,
        "steer": ActionParameter("flag", True),
        "facing": _FACING,
        "distance": ActionParameter("number", optional=True, range=(0, 1000)),
        "line_up": ActionParameter("text", optional=True),
        "if_busy": _IF_BUSY,
    },
    "rotate": {
        "actor": _ACTOR,
        "to": _FACING,
        "by": ActionParameter("number", optional=True, range=(-36_000, 36_000)),
        "axis": ActionParameter("text", "yaw", choices=("yaw", "pitch", "roll")),
        "easing": _EASING,
        "if_busy": _IF_BUSY,
    },
    "create": {"actor": _ACTOR, "at": _PLACE, "facing": _FACING},
    "destroy": {"actor": _ACTOR},
    "carry": {
        "actor": _ACTOR,
        "prop": _ACTOR,
        "limb": ActionParameter("text", "hand.R", choices=LIMBS[:2]),
    },
    "look": {"actor": _ACTOR, "to": ActionParameter("place")},
    "mark": {"actor": _ACTOR, "property": ActionParameter("text")},
    "wait": {},
}

NAME = r"[^\W\d]\w*"
_MOMENT = re.compile(rf"\s*({NAME})(?:\.({NAME}))?\s*+(?:([+-])\s*([+-]?(?:\d++\.?\d*|\.\d+)))?\s*")


@dataclass(frozen=True)
class Moment:
    """A time as an offset from an action's index; with no name, from the start of the story."""

    name: str | None
    index: str | None
    seconds: float


def read_moment(time: float | str) -> Moment:
    """Parse seconds, or text such as "punch.contact + 0.5". Raises ValueError."""
    try:
        moment = Moment(None, None, float(time))
    except ValueError:
        if not (found := _MOMENT.fullmatch(str(time))):
            raise ValueError(
                f'must be seconds, or a moment such as "punch.contact + 0.5", not {time!r}.'
            ) from None
        sign = -1 if found[3] == "-" else 1
        moment = Moment(found[1], found[2], sign * float(found[4] or 0))
    if not (-MAX_STORY_S if moment.name else 0) <= moment.seconds <= MAX_STORY_S:
        raise ValueError(f"must be from 0 to {MAX_STORY_S:g} seconds, not {time!r}.")
    return moment


def read_point(value: object) -> tuple[float, ...]:
    """Parse [x, y] or [x, y, z], in metres. Raises ValueError."""
    numbers = list(value) if isinstance(value, list | tuple) else []
    if len(numbers) not in (2, 3) or not all(map(is_number, numbers)):
        raise ValueError(f"must be a point, as [x, y] or [x, y, z], not {value!r}.")
    if not all(abs(number) <= MAX_POSITION_M for number in numbers):
        raise ValueError(f"must be within {MAX_POSITION_M:g} m of the origin, not {value!r}.")
    return tuple(map(float, numbers))


def is_file(source: str) -> bool:
    """Whether a source is a file, by its ending. Otherwise it names something in Blender."""
    return source.lower().endswith(FILE_ENDINGS)
