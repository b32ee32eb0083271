"""Moves strips in time without Blender shuffling them, and puts them back on their channels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...compat import shift_strip, strip_frames, strips_of, trim_strip

LAST_CHANNEL = 128
PARKING_CHANNELS = 8  # unused channels that are borrowed while strips move


class ChannelMover:
    """Parks strips on unused channels while they move, until `settle`.

    Blender moves a strip that lands on another: to another channel, or else to another time.
    """

    def __init__(self, sequencer: Any) -> None:
        self.wanted = {strip: strip.channel for strip in strips_of(sequencer, nested=True)}
        used, starts = set(self.wanted.values()), range(3, LAST_CHANNEL - PARKING_CHANNELS)
        self.parking = min(
            starts, key=lambda n: len(used.intersection(range(n, n + PARKING_CHANNELS)))
        )

    def park(self, strip: Any) -> None:
        strip.channel = self.parking
        strip.channel = self.parking + 1

    def move(self, strip: Any, content_by: int, frames: range) -> None:
        """Slide the strip's content, and put its handles round `frames`."""
        strip.channel = self.parking
        if content_by:
            shift_strip(strip, content_by)
        # A handle cannot pass the other, so they first go round both the old and the new frames.
        now = strip_frames(strip)
        trim_strip(strip, range(min(now.start, frames.start), max(now.stop, frames.stop)))
        trim_strip(strip, frames)
        self.park(strip)

    def settle(self, has_priority: Callable[[Any], bool]) -> None:
        """Put each strip on its wanted channel, or on the first free one above."""
        taken: dict[tuple[Any, int], list[range]] = {}
        order = sorted(self.wanted, key=lambda s: (not has_priority(s), self.wanted[s]))
        targets = {}
        for strip in order:
            frames, meta, wanted = strip_frames(strip), strip.parent_meta(), self.wanted[strip]
            targets[strip] = next(
                channel
                for channel in (*range(wanted, LAST_CHANNEL + 1), *range(LAST_CHANNEL, 0, -1))
                if not any(_overlap(frames, other) for other in taken.get((meta, channel), ()))
            )
            taken.setdefault((meta, targets[strip]), []).append(frames)
        moving = [strip for strip in order if strip.channel != targets[strip]]
        for strip in moving:
            self.park(strip)
        for strip in moving:
            strip.channel = targets[strip]


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
