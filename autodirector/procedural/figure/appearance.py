"""A figure's appearance: colours, hair and build."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

HairStyle = Literal["short", "quiff", "bob", "ponytail", "bun"]

# The material slots in order; each names a colour of `Look`.
SLOTS = ("skin", "hair", "shirt", "trousers", "shoes", "eyes", "whites", "lips")


@dataclass(frozen=True)
class Look:
    """Colours are sRGB, written as #rrggbb."""

    skin: str = "#e8b48f"
    hair: str = "#4a3023"
    shirt: str = "#3f86c4"
    trousers: str = "#394359"
    shoes: str = "#5b3d2b"
    eyes: str = "#2b1d18"
    whites: str = "#fbf8f2"
    lips: str = "#a8524a"
    hair_style: HairStyle = "short"
    beard: bool = False
    long_sleeves: bool = False
    slender: bool = False
