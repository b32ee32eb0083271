"""A picture of the shots and of each actor's events on one timeline, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...model.shots import SIZE_LABELS, Film, Happening, Shot
from .elements import escape_text, page, round_step, text_element

LEFT_PX, RIGHT_PX, LANE_PX, LETTER_PX = 130, 24, 20, 6.2
MIN_TICK_PX = 70
MIN_WIDTH_PX, MAX_WIDTH_PX, PX_PER_SECOND = 1100, 24_000, 44
COLOURS = {
    "observed": "#e8a33d",
    "recognised": "#5bb98c",
    "predicted": "#6aa9f0",
    "marked": "#d98ae0",
}
INK, DIM, PAPER, ON_AIR = "#e8e8ea", "#8b8d94", "#1b1c20", "#3a3e4a"


def draw_timeline(film: Film, frames: range, fps: float) -> str:
    return _TimelineDrawing(film, frames, fps).draw()


def _text(x: float, y: float, words: str, colour: str = INK, room: float = math.inf) -> str:
    if len(words) * LETTER_PX > room:
        words = words[: max(int(room / LETTER_PX) - 1, 0)] + "…" * (room > 2 * LETTER_PX)
    return text_element(x, y, words, colour)


def _box(x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{max(width, 2):.1f}" height="{height}"'
    return f'<rect {place} rx="2" fill="{colour}"><title>{escape_text(tip)}</title></rect>'


class _TimelineDrawing:
    def __init__(self, film: Film, frames: range, fps: float) -> None:
        self.film, self.frames, self.fps = film, frames, fps
        self.span = min(max(len(frames) / fps * PX_PER_SECOND, MIN_WIDTH_PX), MAX_WIDTH_PX)
        self.y = 56.0

    def x(self, frame: float) -> float:
        share = (frame - self.frames.start) / len(self.frames)
        return LEFT_PX + self.span * min(max(share, 0), 1)

    def draw(self) -> str:
        film, parts = self.film, list[str]()
        if film.shots:
            parts += self._shots("Edit", film.shots)
        for unit in sorted({shot.unit for shot in film.coverage}):
            parts += self._shots(f"Unused, {unit}", [s for s in film.coverage if s.unit == unit])
        for name in film.actors:
            parts += self._actor(name)
        width, height = LEFT_PX + self.span + RIGHT_PX + 120, self.y + 8
        return page(width, height, 11, PAPER, [*self._ruler(), *parts])

    def _ruler(self) -> Iterator[str]:
        for number, (word, colour) in enumerate((*COLOURS.items(), ("on screen", ON_AIR))):
            yield _box(LEFT_PX + 110 * number, 10, 10, 10, colour)
            yield _text(LEFT_PX + 110 * number + 15, 19, word, DIM)
        step = round_step(MIN_TICK_PX * len(self.frames) / self.span)
        yield _text(10, 44, "Frame", DIM)
        for frame in range(-(-self.frames.start // step) * step, self.frames.stop, step):
            x = self.x(frame)
            yield f'<path d="M{x:.1f} 36V{self.y:.0f}" stroke="#2a2c32"/>'
            yield _text(x + 3, 44, str(frame), DIM)

    def _shots(self, title: str, shots: list[Shot] | tuple[Shot, ...]) -> Iterator[str]:
        yield _text(10, self.y + 26, title)
        for shot in shots:
            x, room = self.x(shot.start), self.x(shot.end + 1) - self.x(shot.start)
            yield _box(x, self.y, room - 2, 44, ON_AIR, f"{shot.camera}: {shot.caption}")
            lines = (shot.camera, SIZE_LABELS[shot.size], ", ".join(shot.subjects))
            for number, line in enumerate(lines):
                colour = DIM if number else INK
                yield _text(x + 4, self.y + 13 * (number + 1), line, colour, room - 8)
        self.y += 54

    def _actor(self, name: str) -> Iterator[str]:
        events = [e for e in self.film.events if e.objects[0] == name and e.worth_telling]
        shots = [shot for shot in self.film.shots if name in shot.subjects]
        if not events and not shots:
            return
        ends: list[float] = []  # of each lane
        marks: list[str] = []
        for event in sorted(events, key=lambda event: min(event.start, event.cue)):
            start, label = self.x(min(event.start, event.cue)), _label(event)
            lane = next((n for n, end in enumerate(ends) if end <= start), len(ends))
            ends[lane : lane + 1] = [max(self.x(event.end + 1), start + LETTER_PX * len(label)) + 6]
            marks += self._event(event, start, self.y + LANE_PX * lane, label)
        height = LANE_PX * max(len(ends), 1) + 4
        yield _text(10, self.y + 14, name, room=LEFT_PX - 14)
        for shot in shots:
            x = self.x(shot.start)
            yield _box(x, self.y, self.x(shot.end + 1) - x - 2, height, ON_AIR, shot.camera)
        yield from marks
        self.y += height + 6

    def _event(self, event: Happening, start: float, y: float, label: str) -> Iterator[str]:
        colour, x = COLOURS[event.source], self.x(event.start)
        if start < x:  # from when it was foreseen
            line = f"M{start:.1f} {y + 17}H{x:.1f}"
            yield f'<path d="{line}" stroke="{colour}" stroke-dasharray="3"/>'
        yield _box(x, y + 15, self.x(event.end + 1) - x, 4, colour, f"{event.frame}: {event.words}")
        yield _text(start, y + 12, label, colour)


def _label(event: Happening) -> str:
    chance = "" if event.probability is None else f" {event.probability:.0%}"
    return event.kind.replace("_", " ") + chance
