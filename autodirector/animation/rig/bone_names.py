"""The one table of what rigs call a humanoid's bones, and the words in a name."""

from __future__ import annotations

import re
from typing import NamedTuple

# For each part, its spellings in tiers, best first: a "shoulder" is the upper arm only where
# nothing else is.
CENTRAL_PARTS = {"head": ("head skull",), "hips": ("hips pelvis hip",)}
PAIRED_PARTS = {
    "thigh": ("thigh upleg upperleg legupper femur", "hip"),
    "shin": ("shin calf lowerleg leglower lowleg tibia", "leg", "knee"),
    "foot": ("foot ankle",),
    "toe": ("toe toes ball",),
    "upper_arm": ("upperarm armupper uparm shldr humerus", "arm", "shoulder"),
    "forearm": ("forearm lowerarm armlower lowarm", "elbow"),
    "hand": ("hand wrist palm",),
}
SIDE_WORDS = {"l": "L", "left": "L", "lf": "L", "r": "R", "right": "R", "rt": "R"}
IGNORED_WORDS = {
    *("def", "org", "jnt", "joint", "bone", "bind", "bn", "b", "j", "c", "m"),
    *("bip", "cc", "base", "bend", "mesh", "geo"),
}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PREFIX = re.compile(r"^(.*[:|]|mixamorig\d*_?)", re.IGNORECASE)


class PartMatch(NamedTuple):
    part: str
    side: str | None  # "L" or "R"; None for a central part
    tier: int
    order: int  # of the spelling, within its tier
    exact: bool  # no other word comes first, as one does in "Robot Head"


def match_part(name: str) -> PartMatch | None:
    """The humanoid part that a name ends in, by its longest ending that is in the table."""
    side = side_of(name)
    words = [w for w in name_words(name) if w not in SIDE_WORDS and w not in IGNORED_WORDS]
    for start in range(len(words)):
        ending = "".join(words[start:])
        for part, tiers in (PAIRED_PARTS if side else CENTRAL_PARTS).items():
            for tier, spellings in enumerate(map(str.split, tiers)):
                if ending in spellings:
                    return PartMatch(part, side, tier, spellings.index(ending), start == 0)
    return None


def side_of(name: str) -> str | None:
    return next((SIDE_WORDS[word] for word in name_words(name) if word in SIDE_WORDS), None)


def without_prefix(name: str) -> str:
    """The name without the namespace or rig's name that exporters put in front."""
    return _PREFIX.sub("", name)


def name_words(name: str) -> list[str]:
    """A name's words in lower case, without its prefix, numbers or punctuation."""
    return [word.lower() for word in _WORD.findall(without_prefix(name))]
