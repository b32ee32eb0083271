"""A floor plan as SVG: cross-sections of the set, the actors' tracks, and each shot's camera."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from ...maths.arrays import Array, bearing, from_bearing, length, transform
from ...model.actor import Actor
from ...model.geometry import ShapeTable
from ...model.scene_model import SceneModel
from ...model.scene_sample import SceneSample
from ...model.shots import KeptCamera
from .elements import page, round_step, text_element

SIDE_PX, MARGIN_PX, LEGEND_PX, ROW_PX, LETTER_PX = 1000, 24, 420, 18, 6.8
WEDGE_PX, MIN_SPAN_M, MAX_NAMED = 38, 4.0, 12
MIN_SQUARE_PX, POINT_SPACING_PX = 40, 3
MIN_MOVE_PX, MIN_TURN_RAD = 4, 0.15  # a camera that does less is drawn as still
BORDER_SHARE, MIN_ASPECT = 0.24, 0.5  # of the longer side of what is drawn
PERSON_M, CAMERA_HEIGHT_M, MAX_ACTOR_M = 1.7, 1.5, 2  # for placing the cross-sections
CUT_HEIGHTS = (0.2, 0.6)  # of an actor's size above its feet: furniture, and walls
PAPER, INK, DIM, GRID, CAMERA = "#fbfaf7", "#22242a", "#8b8d94", "#e9e7e1", "#c9700a"
ACTORS = ("#2a6fd0", "#1d9160", "#b03ab8", "#d03a48", "#0e93a8", "#6a52d6")


@dataclass(frozen=True)
class LabelledCamera:
    camera: KeptCamera
    words: str  # for the legend


def draw_floor_plan(
    sample: SceneSample, world: SceneModel | None, cameras: Sequence[LabelledCamera]
) -> str:
    """With no scene model there are no actors, and every object is drawn as part of the set."""
    return _FloorPlanDrawing(sample, world, cameras).draw()


def _path(lines: Iterable[Array], colour: str, width: float, more: str = 'fill="none"') -> str:
    data = "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in line) for line in lines)
    return f'<path d="{data}" stroke="{colour}" stroke-width="{width}" {more}/>'


def _dot(place: Array, radius: float, colour: str, fill: str) -> str:
    x, y = place
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" stroke="{colour}" fill="{fill}"/>'


def cross_section(corners: Array, height: float) -> Array:
    """Segments [segment, 2, 3] where triangles [triangle, 3, 3] cross a horizontal plane."""
    above = corners[..., 2] > height
    rows, edges = np.nonzero(above != np.roll(above, -1, axis=1))
    starts, ends = corners[rows, edges], corners[rows, (edges + 1) % 3]
    share = (height - starts[:, 2:]) / (ends[:, 2:] - starts[:, 2:])
    result: Array = (starts + share * (ends - starts)).reshape(-1, 2, 3)
    return result


class _FloorPlanDrawing:
    def __init__(
        self, sample: SceneSample, world: SceneModel | None, cameras: Sequence[LabelledCamera]
    ) -> None:
        self.sample, self.cameras = sample, cameras
        self.units = (world or sample).units_per_metre
        self.cast = {part for actor in world.actors for part in actor.parts} if world else set()
        self.actors = [actor for actor in world.actors if actor.present.any()] if world else []
        self.actors.sort(key=lambda actor: actor.is_prop)
        self.tracks = [each.camera.poses[..., 3] / self.units for each in cameras]
        # A prop that flies far would shrink all else, unless props are all there is.
        leads = [actor for actor in self.actors if not actor.is_prop] or self.actors
        points = np.concatenate([*self.tracks, *(a.core[a.present] for a in leads)])
        low, high = points.min(axis=0)[:2], points.max(axis=0)[:2]
        span = max(float((high - low).max()), MIN_SPAN_M)
        extent = np.maximum(high - low + BORDER_SHARE * span, MIN_ASPECT * span)
        self.scale = SIDE_PX / float(extent.max())
        self.corner, self.size = (low + high - extent) / 2, extent * self.scale
        feet = [float(np.median(a.low[a.present, 2])) for a in leads]
        ground = float(np.median(feet or [points[0, 2] - CAMERA_HEIGHT_M]))
        tall = float(np.median([min(actor.size, MAX_ACTOR_M) for actor in leads] or [PERSON_M]))
        self.heights = [ground + share * tall for share in CUT_HEIGHTS]
        self.square_m = round_step(MIN_SQUARE_PX / self.scale)
        self.labels: list[tuple[float, float, float]] = []

    def at(self, places: Array) -> Array:
        """Metres as pixels, with +Y up the page."""
        result: Array = (places[..., :2] - self.corner) * self.scale * (1, -1) + (0, self.size[1])
        return result

    def draw(self) -> str:
        (across, down), legend = self.size, list(self._legend())
        width, height = across + LEGEND_PX, max(down, ROW_PX * len(legend)) + 2 * MARGIN_PX
        frame = f'<svg x="{MARGIN_PX}" y="{MARGIN_PX}" width="{across:.0f}" height="{down:.0f}">'
        parts = [frame, self._grid(), *self._set(), *self._cameras(), *self._actors(), "</svg>"]
        for row, line in enumerate(legend):
            parts.append(text_element(across + 2 * MARGIN_PX, MARGIN_PX + 12 + ROW_PX * row, *line))
        return page(width + 3 * MARGIN_PX, height, 12, PAPER, parts)

    def _legend(self) -> Iterator[tuple[str, str]]:
        yield f"A square is {self.square_m} m. +X is right and +Y is up.", DIM
        yield "Paths run from the dot to the ring.", DIM
        for each in self.cameras:
            room, line = int(LEGEND_PX / LETTER_PX), f"{each.camera.name}: {each.words}"
            yield line if len(line) <= room else line[: room - 1] + "…", INK

    def _grid(self) -> str:
        (across, down), step = self.size, self.square_m * self.scale
        x0, y0 = self.at(np.zeros(2)) % step
        lines = [np.array([(x, 0), (x, down)]) for x in np.arange(x0, across, step)]
        lines += [np.array([(0, y), (across, y)]) for y in np.arange(y0, down, step)]
        return _path(lines, GRID, 1)

    def _set(self) -> Iterator[str]:
        cuts: list[list[Array]] = [[np.zeros((0, 2, 2))] for _ in self.heights]
        for item in self.sample.items:
            if item.name in self.cast or not np.isfinite(item.poses[0]).all():
                continue
            shapes = ShapeTable.of(item.shapes).moved(item.poses[0])
            middles, halves = (table / self.units for table in shapes.bounds)
            offsets = np.abs(self.at(middles) - np.divide(self.size, 2))
            on_page = (offsets <= halves[:, :2] * self.scale + np.divide(self.size, 2)).all(axis=1)
            for mesh, matrix in shapes[on_page]:
                vertices = transform(matrix, mesh.vertices) / self.units
                for found, height in zip(cuts, self.heights, strict=True):
                    if (vertices[:, 2] > height).any() and (vertices[:, 2] <= height).any():
                        ends = self.at(cross_section(vertices[mesh.triangles], height))
                        shown = (ends.max(axis=1) > 0) & (ends.min(axis=1) < self.size)
                        found.append(ends[shown.all(axis=1)])
        for found, (colour, width) in zip(cuts, (("#b9b7b0", 1), ("#55575e", 1.6)), strict=True):
            ends = np.unique(np.concatenate(found).round(), axis=0)  # detail under a pixel merges
            yield _path(ends[(ends[:, 0] != ends[:, 1]).any(axis=1)], colour, width)

    def _cameras(self) -> Iterator[str]:
        named = set()
        for each, track in zip(self.cameras, self.tracks, strict=True):
            camera, line = each.camera, self.at(track)
            looks = bearing(-camera.poses[:, :, 2])
            moves = np.ptp(line, axis=0).max() > MIN_MOVE_PX
            turns = np.ptp(np.unwrap(looks)) > MIN_TURN_RAD
            for row, opacity in ((0, 0.3), (-1, 0.1))[: 2 if moves or turns else 1]:
                half = math.atan(camera.half_views[row, 0])
                sides = from_bearing(looks[row] + np.array((-half, half)))
                edges = sides[:, :2] * (WEDGE_PX, -WEDGE_PX)
                wedge = line[row] + np.array([(0, 0), *edges, (0, 0)])
                yield _path([wedge], CAMERA, 0.6, f'fill="{CAMERA}" fill-opacity="{opacity}"')
            if moves:
                yield _path([_thin_out(line)], CAMERA, 1.4, 'fill="none" stroke-dasharray="5 3"')
                yield _dot(line[-1], 3, CAMERA, PAPER)
            yield _dot(line[0], 3.5, CAMERA, CAMERA)
            if (key := (camera.name, *line[0].round(-1))) not in named:
                named.add(key)
                yield from self._label(line[0], camera.name, CAMERA, math.cos(looks[0]) > 0)

    def _actors(self) -> Iterator[str]:
        people = any(not actor.is_prop for actor in self.actors)
        for number, (actor, colour) in enumerate(zip(self.actors, cycle(ACTORS))):
            minor = actor.is_prop and people
            yield from self._actor(actor, DIM if minor else colour, minor)
            if number < MAX_NAMED:
                first = self.at(actor.core[actor.present][0])
                yield from self._label(first, actor.name, DIM if minor else colour)

    def _actor(self, actor: Actor, colour: str, minor: bool) -> Iterator[str]:
        line, radius = self.at(actor.core[actor.present]), 3 if minor else 6
        yield _path([_thin_out(line)], colour, 0.8 if minor else 2)
        for row, fill in ((-1, PAPER), (0, colour)):
            if not actor.is_prop:
                nose = from_bearing(actor.facing[actor.present][row])[:2] * (14, -14)
                yield _path([np.array([line[row], line[row] + nose])], colour, 2)
            yield _dot(line[row], radius, colour, fill)

    def _label(self, place: Array, words: str, colour: str, left: bool = False) -> Iterator[str]:
        """A name beside its position, moved up or down until it overlaps no other."""
        width = LETTER_PX * len(words)
        left = place[0] > 9 + width and (left or place[0] + 9 + width > self.size[0])
        x = place[0] - 9 - width if left else place[0] + 9
        for step in range(24):
            y = place[1] - 7 + (step + 1) // 2 * (14 if step % 2 else -14)
            if not any(a < x + width and x < b and abs(y - c) < 13 for a, b, c in self.labels):
                break
        self.labels.append((x, x + width, y))
        if step > 1:
            yield _path([np.array([place, (x + width * left, y - 4)])], colour, 0.5)
        yield text_element(x, y, words, colour)


def _thin_out(line: Array) -> Array:
    """A polyline [point, 2] reduced to a point every few pixels."""
    travelled = np.r_[0, np.cumsum(length(np.diff(line, axis=0)))]
    result: Array = line[[*np.unique(travelled // POINT_SPACING_PX, return_index=True)[1], -1]]
    return result
