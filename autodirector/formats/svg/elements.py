"""The SVG elements that both diagrams use."""

from __future__ import annotations

import re
from xml.sax.saxutils import escape

NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def escape_text(words: str) -> str:
    return escape(NOT_XML.sub(" ", words))


def text_element(x: float, y: float, words: str, colour: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}">{escape_text(words)}</text>'


def round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, 50 ... that is at least `least`, for a ruler or a grid."""
    steps = (digit * 10**power for power in range(30) for digit in (1, 2, 5))
    return int(next(step for step in steps if step >= least))
