"""Actions that the artist has marked, and the words for them. Frames count from 0, inclusive."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .events import KINDS

OWN_MARKER_PREFIX = "◆ "  # starts the name of each marker that the add-on writes for an event
FREE_TEXT_PREFIX = "!"  # starts the name of a marker that is a moment whatever it says
# No event: a stretch in which all that an actor does is known from a story. The others that it
# names are those whom the story has it deal with.
SCRIPTED = "scripted"

# The wordings of a kind besides its own name. A wording's first word may take any ending.
SYNONYMS = {
    "start": ("set off",),
    "stop": ("halt",),
    "meet": ("met", "greet"),
    "follow": ("chase",),
    "overtake": ("overtook", "overtaken"),
    "collision": ("collide", "crash"),
    "strike": ("struck", "punch", "hit", "slap"),
    "fall": ("fell", "fallen"),
    "run": ("ran",),
    "jump": ("leap", "leapt", "dive"),
    "sit": ("sat",),
    "stand": ("stood", "get up", "got up"),
    "pick_up": ("pickup", "pick"),
    "vanish": ("disappear",),
    "talk": ("speak", "spoke", "spoken", "say", "said"),
}
VERBS = {k: (k.replace("_", " "), *SYNONYMS.get(k, ())) for k in KINDS if k != "mark"}


@dataclass(frozen=True)
class RawMark:
    """A marker, a stretch of a keyed property or a spoken line, before there are actors."""

    words: str
    start: int
    end: int
    peak: int
    kind: str = ""  # if empty, the kind and the actors are in the words
    owners: tuple[str, ...] = ()  # items that may be part of the actor, the likeliest first
    place: tuple[float, ...] | None = None  # a sound's, in scene units
    # Of a story's deed, whose `words` are its phrase.
    others: tuple[str, ...] = ()  # the items that it is done to
    action: str = ""
    strength: float = 1.0
    evidence: str = ""  # of a line that nobody marked: see `model.speech`


@dataclass(frozen=True)
class ActionMark:
    """A `RawMark` whose kind of event and actors are known."""

    kind: str
    start: int
    end: int
    peak: int
    actors: tuple[int, ...]  # the one who acts comes first
    label: str = ""
    action: str = ""  # if it is a story's deed: the id of the action
    strength: float = 1.0
    evidence: str = ""  # of a line that nobody marked: see `model.speech`
    said: str = ""  # a line's words
    open_ended: bool = False  # a marker's state, whose end is a guess


def split_words(text: str) -> list[str]:
    """In lower case, split at anything but a letter or digit, and where a capital follows."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _forms(wording: str) -> set[tuple[str, ...]]:
    """Its words, with the verb in each regular inflection."""
    verb, *rest = wording.split()
    stems = (verb, verb.removesuffix("e"), verb + verb[-1])
    endings = {stem + ending for stem in stems for ending in ("ing", "ed")}
    return {(form, *rest) for form in (verb, verb + "s", verb + "es", *endings)}


FORMS = {form: kind for kind, verbs in VERBS.items() for verb in verbs for form in _forms(verb)}


def find_event_kinds(words: list[str]) -> list[tuple[int, str]]:
    """The index of each verb among the words, and the kind of event that it names."""
    found = (
        (at, FORMS.get(tuple(words[at : at + 2])) or FORMS.get((word,)))
        for at, word in enumerate(words)
    )
    return [(at, kind) for at, kind in found if kind]


def event_kind_of_property(name: str) -> str | None:
    """The kind that a property is named for: "is_talking" is one, and "walk_speed" is not."""
    words = [word for word in split_words(name) if word not in ("is", "down")]
    return FORMS.get(tuple(words)) or (FORMS.get(tuple(words[:-1])) if "up" in words[1:2] else None)
