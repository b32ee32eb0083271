"""A preset as the director uses it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .shots import Setup
from .trees import Node

# What an idiom's conditions may ask about the actor that it is filming.
FACTS = {
    "time": "Seconds since the first frame",
    "time_left": "Seconds to the last frame",
    "present": "It is in the render",
    "figure": "It is a person, or is built like one",
    "vehicle": "It is a vehicle",
    "speed": "Metres a second",
    "moving": "It is travelling",
    "fast": "It is running, or fast for its size",
    "idle": "It is doing nothing",
    "quiet": "Every actor is doing nothing",
    "cast": "The number of actors in its party, itself included",
    "approaching": "It and its partner are about to meet",
    "facing": "It and its partner are face to face",
    "gesturing": "It is the one talking",
    "pursuit": "It follows its partner, or is followed",
    "leading": "It is ahead in a pursuit",
    "moment": "It is part of a key moment, now or within a second or so",
    "has_partner": "It has a partner in any of these",
}


@dataclass(frozen=True)
class Style:
    name: str
    source: str  # the preset's file, for messages
    description: str
    settings: Mapping[str, Any]
    interest: Mapping[str, float]  # by kind of event
    setups: Mapping[str, Setup]
    tree: Node
