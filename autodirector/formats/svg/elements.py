"""The SVG elements that both diagrams use."""

from __future__ import annotations

import re
from xml.sax.saxutils import escape

NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def escape_text(words: str) -> str:
    return escape(NOT_XML.sub(" ", words))


def page(width: float, height: float, font_px: int, paper: str, elements: list[str]) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    font = f'font-family="sans-serif" font-size="{font_px}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    backdrop = f'<rect width="100%" height="100%" fill="{paper}"/>'
    return "\n".join((head, backdrop, *elements, "</svg>\n"))


def text_element(x: float, y: float, words: str, colour: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}">{escape_text(words)}</text>'


def round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, 50 ... that is at least `least`, for a ruler or a grid."""
    steps = (digit * 10**power for power in range(30) for digit in (1, 2, 5))
    return int(next(step for step in steps if step >= least))
