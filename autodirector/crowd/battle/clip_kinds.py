"""Tells from a clip's name which kind of move it is, for a fighter with given arms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...animation.rig.bone_names import name_words

_STEMS = {  # the first kind that fits
    "fall": "death die dying dead killed",
    "block": "block parry deflect",
    "hit": "hit hurt damage stagger flinch impact",
    "attack": "attack slash stab chop slice swing strike thrust punch kick bite headbutt",
    "cheer": "cheer victory taunt celebrat battlecry",
    "run": "run jog sprint gallop charge",
    "walk": "walk",
    "guard": "idle guard stance",
}
_UNFIT = {
    *("pose", "ranged", "shoot", "pistol", "gun", "rifle", "bow", "spell", "spellcast", "torch"),
    *("jump", "crouch", "swim", "sit", "sitting", "lie", "talking", "enter", "exit", "blocking"),
    *(
        "back",
        "backward",
        "backwards",
        "strafe",
        "spin",
        "spinning",
        "dualwield",
        "carry",
        "eating",
    ),
}
_SIDEWAYS = {"left", "right"}
_BARE = {"unarmed", "punch", "kick"}
_ARMED = {"sword", "axe", "slash", "stab", "chop", "slice", "shield"}
_FIGHTING = {"melee", "combat", "fight", "fighting", "guard", "stance", *_ARMED}
_BY_LABEL = {"strike": "attack", "idle": "guard", "fall": "fall"}
_BY_LABEL |= {"walk": "walk", "run": "run", "cheer": "cheer"}


@dataclass(frozen=True)
class Arms:
    """What a fighter holds."""

    weapon: str = ""  # its name, or "" for none
    shield: bool = False

    @property
    def hands(self) -> int:
        return hands_named(self.weapon) or int(bool(self.weapon))


def hands_named(name: str) -> int:
    """The number of hands that a name such as "2H_Sword" speaks of, or 0."""
    text = "".join(filter(str.isalnum, name.lower()))
    return next(
        (n for n, w in ((2, "two"), (1, "one")) if f"{n}h" in text or f"{w}hand" in text), 0
    )


def sort_clips(names: Iterable[str], arms: Arms, labels: Mapping[str, str]) -> dict[str, list[str]]:
    """The names that suit each kind of move, best first. A user's label overrides a name."""
    found: dict[str, list[str]] = {kind: [] for kind in _STEMS}
    for name in sorted(names, key=_rank):
        kind = _BY_LABEL.get(labels[name]) if name in labels else _kind_named(name, arms)
        if kind:
            found[kind].append(name)
    # One that takes the blow is a whole block; one that only raises a shield is half of one.
    found["block"] = [name for name in found["block"] if "hit" in name_words(name)] or found[
        "block"
    ]
    return found


def is_fighting_stance(name: str) -> bool:
    return bool(set(name_words(name)) & _FIGHTING)


def _kind_named(name: str, arms: Arms) -> str | None:
    words = set(name_words(name))
    unfit = _UNFIT | (_BARE if arms.weapon else _ARMED)
    if words & unfit or hands_named(name) not in (0, arms.hands):
        return None
    kinds = [
        k for k, stems in _STEMS.items() if any(w.startswith((*stems.split(),)) for w in words)
    ]
    if {"block", "attack"} <= set(kinds) or (words & _SIDEWAYS and {"walk", "run"} & set(kinds)):
        return None
    return next(iter(kinds), None)


def _rank(name: str) -> tuple[bool, int, str]:
    """Those made for fighting come first, and then the plainest."""
    return not is_fighting_stance(name), len(name_words(name)), name
