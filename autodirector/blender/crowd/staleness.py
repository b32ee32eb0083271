"""Records what each crowd group was made for, and finds what has changed since.

The set is recorded as its distance from points along the agents' tracks. So a change far from the
crowd, a new name or another triangulation makes no difference.
"""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import product
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import UserError
from ...core.progress import Work
from ...formats.records import catch_damage, from_json
from ...maths.arrays import Array, length, transform
from ...model.geometry import PlacedMesh, TriangleMesh
from ...model.recipe import AgentGroup, Recipe
from ...model.site import Site, SitePlace
from ...model.tracks import ACTIONS, Tracks
from ..read.ray_caster import BVHRayCaster
from ..timing import frame_range, time_stretch_of
from .agents import populated_groups
from .site import read_site
from .store import KEY, crowd_objects, entry_of, made_tracks, stored_frames

INPUTS, DISTANCES = "inputs", "distances"  # keys of a group's entry; 0.1.0 stored neither
PROBE_HEIGHT, PROBE_REACH = 0.58, 0.52  # of an agent's height: from its ankles to over its head
MAX_PROBES = 40_000
MAX_POINTS = 400_000  # of the tracks, to choose probes from or to cast rays between
MAX_MOMENTS = 200  # frames on which moving things are compared
SET_TOLERANCE_M = 0.03
ACTOR_TOLERANCE_M = 0.1
ACTOR_REACH_M = 1.5  # an actor further than this from every agent does not matter
SOLID_M = 30.0  # the largest solid that an agent is noticed to be inside
INSIDE_TESTS = 100
TOUCHING_M = 0.05
OFF_GROUND_M = 0.4  # more than the easing over a stair
NAMES_LISTED = 5
UP = np.array([0.0, 0.0, 1.0])
UP_AND_ROUND = np.array([UP, (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])


@dataclass(frozen=True)
class Inputs:
    fps: float
    obstacles: tuple[str, ...]  # the names that the distances' "owners" index
    actors: tuple[str, ...]  # one for each row of the distances' "actors"
    zones: dict[str, tuple[float, ...]]  # the other objects that the recipe names
    files: dict[str, str]  # the SHA-1 of each character, clip and brain


def store_inputs(scene: Any, group: AgentGroup, site: Site) -> None:
    """For a group that has just been put in the scene."""
    table = populated_groups(scene)[group.name]
    probes = _Probes(made_tracks(scene, group.name), table, site)
    distances, actors = probes.distances(), probes.actor_gaps()
    used, owners = np.unique(distances["owners"], return_inverse=True)
    distances |= {"owners": owners, "actors": np.array([*actors.values()], np.float16)}
    zones = {name for key, name in group.objects() if key not in ("ground", "hero")}
    sources = (group.behaviour, *group.characters, *group.clips, *group.takes)
    inputs = Inputs(
        float(site.fps),
        tuple(probes.obstacles[index][0] if index >= 0 else "" for index in used),
        tuple(actors),
        {name: _outline(site.places[name]) for name in sorted(zones)},
        {str(path): _digest(path) for path in sources if isinstance(path, Path)},
    )
    packed, entry = io.BytesIO(), entry_of(scene, group.name)
    np.savez_compressed(packed, **distances)  # type: ignore[arg-type, unused-ignore]
    entry[INPUTS], entry[DISTANCES] = json.dumps(asdict(inputs)), packed.getvalue()


def changed_settings(scene: Any, name: str) -> list[str]:
    """How the frame range, frame rate and units differ from the group's. Cheap enough to draw."""
    made, now, causes = stored_frames(scene, name), frame_range(scene), []
    stretch = time_stretch_of(scene)
    # To hold still for a part of one animation frame is not to freeze.
    if stretch.time(now[0]) <= made[0] - 1 or stretch.time(now[-1]) >= made[-1] + 1:
        made = stretch.scene_frames(made)
        causes.append(
            f"it was made for frames {made.start}-{made.stop - 1}, and the scene now has "
            f"{now.start}-{now.stop - 1}"
        )
    inputs, fps = _inputs(scene, name), scene.render.fps / scene.render.fps_base
    if inputs and not isclose(inputs.fps, fps, rel_tol=1e-4):
        causes.append(f"it was made for {inputs.fps:.5g} fps, and the frame rate is now {fps:.5g}")
    if not _same_units(scene, name):
        causes.append("the scene's unit scale has changed")
    return causes


def stale_groups(scene: Any, names: Collection[str] | None = None) -> Work[dict[str, list[str]]]:
    """The causes, for each group that is out of date. It steps through the scene's frames."""
    documents = {n: d for n, d in populated_groups(scene).items() if names is None or n in names}
    causes = {name: changed_settings(scene, name) for name in documents}
    by_frames: dict[range, dict[str, Any]] = {}
    for name, document in documents.items():
        if _same_units(scene, name):
            by_frames.setdefault(stored_frames(scene, name), {})[name] = document
    for frames, groups in by_frames.items():
        recipe = Recipe(tuple(_objects_to_read(scene, *group) for group in groups.items()))
        try:
            site = (yield from read_site(scene, recipe, crowd_objects(scene), frames)).checked()
        except UserError as fault:
            causes |= {name: [*causes[name], str(fault).rstrip(".")] for name in groups}
            continue
        for name, document in groups.items():
            probes = _Probes(made_tracks(scene, name), document, site)
            if inputs := _inputs(scene, name):
                with catch_damage(f"Scene '{scene.name}', property '{KEY}'"):
                    with np.load(io.BytesIO(entry_of(scene, name)[DISTANCES])) as arrays:
                        before = dict(arrays)
                    causes[name] += _changes(probes, inputs, before)
            else:
                causes[name] += _collisions(probes)
    return {name: found for name, found in causes.items() if found}


def _inputs(scene: Any, name: str) -> Inputs | None:
    with catch_damage(f"Scene '{scene.name}', property '{KEY}'"):
        text = entry_of(scene, name).get(INPUTS)
        inputs: Inputs | None = None if text is None else from_json(Inputs, json.loads(text))
        return inputs


def _same_units(scene: Any, name: str) -> bool:
    with catch_damage(f"Scene '{scene.name}', property '{KEY}'"):
        units = entry_of(scene, name)["units_per_metre"]
        return isclose(units * scene.unit_settings.scale_length, 1, rel_tol=1e-4)


def _named(document: Mapping[str, Any], key: str) -> tuple[str, ...]:
    names = document["recipe"]["group"][0].get(key, ())
    return (names,) if isinstance(names, str) else tuple(names)


def _objects_to_read(scene: Any, name: str, document: Mapping[str, Any]) -> AgentGroup:
    """A group that names the same objects, less those that have gone, and needs no files."""
    zones = inputs.zones if (inputs := _inputs(scene, name)) else {}
    ground, seats, marks = (
        tuple(each for each in names if each in scene.objects)
        for names in (_named(document, "ground"), _named(document, "seats"), zones)
    )
    return AgentGroup(name=name, ground=ground, seats=seats, marks=marks)


class _Probes:
    """Points spread along a group's tracks, and the part of the set that is near them."""

    def __init__(self, tracks: Tracks, document: Mapping[str, Any], site: Site) -> None:
        self.tracks, self.site = tracks, site
        self.grounds, self.seats = _named(document, "ground"), _named(document, "seats")
        self.height = max(height for _, height in document["sizes"])
        self.feet, spacing = _spread(tracks.places, PROBE_REACH * self.height / 2)
        self.points = self.feet + UP * PROBE_HEIGHT * self.height
        self.reach = max(PROBE_REACH * self.height, spacing)
        placed = [(each.name, each.mesh, each.matrix) for each in site.obstacles]
        near = _over(placed, self.feet, self.reach)
        self.obstacles = [each for each in near if each[0] not in self.grounds]
        self.solid = BVHRayCaster(self.obstacles)
        # A ground that has been renamed is somewhere in the set.
        known = all(name in site.places for name in self.grounds)
        self.floors = [_placed(name, site.places[name]) for name in self.grounds] if known else near

    def distances(self) -> dict[str, Array]:
        """[probe]: to the ground, to the nearest obstacle, which that is, and if one is above."""
        gaps, owners = self.solid.nearest(self.points, self.reach)
        return {
            "ground": BVHRayCaster(self.floors).gaps(self.feet, self.reach).astype(np.float32),
            "obstacles": gaps.astype(np.float32),
            "owners": owners,
            "covered": np.isfinite(self.solid.hits(self.points, self.points + UP * SOLID_M)),
        }

    def actor_gaps(self) -> dict[str, Array]:
        """[moment]: from each actor who comes near to its nearest agent."""
        rows = _moments(len(self.tracks.places))
        places, gaps = self.tracks.places[rows], dict[str, Array]()
        for mover in self.site.movers:
            offsets = places - mover.bases[rows, None].astype(np.float32)
            level = (offsets[..., 2] < mover.height) & (offsets[..., 2] > -self.height)
            apart = np.hypot(offsets[..., 0], offsets[..., 1]) - mover.radius
            nearest = apart.min(1, initial=ACTOR_REACH_M, where=level & mover.present[rows, None])
            gaps[mover.name] = np.minimum(nearest, gaps.get(mover.name, ACTOR_REACH_M))
        return {name: gap for name, gap in gaps.items() if gap.min() < ACTOR_REACH_M}

    def enclosing(self, points: Array) -> Iterator[str]:
        """The obstacles that lie above one of these points, and on every side of it."""
        for point in points[:: len(points) // INSIDE_TESTS + 1]:
            ends = point + SOLID_M * UP_AND_ROUND
            if np.isfinite(self.solid.hits(np.tile(point, (len(ends), 1)), ends)).all():
                owners = {self.solid.owner(point, end) or "" for end in ends}
                yield from owners if len(owners) == 1 else ()


def _changes(probes: _Probes, inputs: Inputs, before: Mapping[str, Array]) -> Iterator[str]:
    now = probes.distances()
    if (np.abs(now["ground"] - before["ground"]) > SET_TOLERANCE_M).any():
        yield f"the ground {_listed(probes.grounds)} has changed under it"
    nearer = before["obstacles"] - now["obstacles"]
    added = {probes.obstacles[n][0] for n in np.unique(now["owners"][nearer > SET_TOLERANCE_M])}
    added |= set(probes.enclosing(probes.points[now["covered"] & ~before["covered"]]))
    gone = {inputs.obstacles[n] for n in np.unique(before["owners"][nearer < -SET_TOLERANCE_M])}
    if added:
        yield f"{_listed(added)} came into its way"
    if gone - added:
        yield f"{_listed(gone - added)} left its way"
    old, new = dict(zip(inputs.actors, before["actors"], strict=True)), probes.actor_gaps()
    if actors := {*_unmatched(old, new), *_unmatched(new, old)}:
        yield f"the motion of {_listed(actors)} has changed near it"
    if zones := [
        name
        for name, outline in inputs.zones.items()
        if name in probes.site.places
        if not np.allclose(_outline(probes.site.places[name]), outline, 0, ACTOR_TOLERANCE_M)
    ]:
        yield f"{_listed(zones)} moved or changed shape"
    # A file that cannot be read, as on a farm, says nothing about the crowd.
    if files := [p for p, digest in inputs.files.items() if _digest(Path(p)) not in (digest, "")]:
        yield f"the contents of {_listed(files)} have changed"


def _unmatched(these: Mapping[str, Array], those: Mapping[str, Array]) -> Iterator[str]:
    """By motion and not by name, so that a renamed actor is no change."""
    others = [np.array(ACTOR_REACH_M), *those.values()]
    for name, gaps in these.items():
        if not any(np.allclose(gaps, other, 0, ACTOR_TOLERANCE_M) for other in others):
            yield name


def _collisions(probes: _Probes) -> Iterator[str]:
    """What shows without a record: agents who pass through the set, or are off the ground."""
    tracks, lift = probes.tracks, UP * PROBE_HEIGHT * probes.height
    columns = slice(None, None, tracks.actions.size // MAX_POINTS + 1)
    points, upright = tracks.places[:, columns] + lift, tracks.actions[:, columns]
    upright = upright != ACTIONS.index("sit")
    moving = upright[1:] & (length(np.diff(points, axis=0)) > 0)
    starts, ends = points[:-1][moving], points[1:][moving]
    reached = probes.solid.hits(starts, ends)
    starts, ends, reached = (each[np.isfinite(reached)] for each in (starts, ends, reached))
    struck = starts + (ends - starts) * (reached / length(ends - starts))[:, None]
    _, owners = probes.solid.nearest(np.r_[struck, points[0][upright[0]]], TOUCHING_M)
    if names := {probes.obstacles[n][0] for n in set(owners) - {-1}} - set(probes.seats):
        yield f"its agents pass through {_listed(names)}"
    if tracks.tilts is None and probes.grounds and len(probes.feet):
        gaps = BVHRayCaster(probes.floors).gaps(probes.feet, 2 * OFF_GROUND_M)
        if np.median(gaps) > OFF_GROUND_M and upright.all():
            yield f"its agents are off the ground {_listed(probes.grounds)}"


def _spread(places: Array, spacing: float) -> tuple[Array, float]:
    """One point of the tracks in each cell of a grid, and the size of a cell."""
    points = places[:: places[..., 0].size // MAX_POINTS + 1].reshape(-1, 3).astype(float)
    while len(points):
        cells = ((points - points.min(axis=0)) // spacing).astype(np.int64)
        numbers = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(axis=0) + 1))
        points = points[np.unique(numbers, return_index=True)[1]]
        if len(points) <= MAX_PROBES:
            break
        spacing *= 2
    return points, spacing


def _over(placed: Sequence[PlacedMesh], points: Array, reach: float) -> list[PlacedMesh]:
    """Those whose bounds, seen from above, come within reach of the points' bounds."""
    if not len(points):
        return []
    low, high = points.min(axis=0)[:2] - reach, points.max(axis=0)[:2] + reach
    boxes = {
        mesh: np.array([*product(*zip(mesh.vertices.min(0), mesh.vertices.max(0), strict=True))])
        for mesh in {mesh for _, mesh, _ in placed if len(mesh.triangles)}
    }
    corners = ((each, transform(each[2], boxes[each[1]])) for each in placed if each[1] in boxes)
    return [each for each, c in corners if ((c.min(0)[:2] <= high) & (c.max(0)[:2] >= low)).all()]


def _placed(name: str, place: SitePlace) -> PlacedMesh:
    vertices = place.triangles.reshape(-1, 3)
    return name, TriangleMesh(vertices, np.arange(len(vertices)).reshape(-1, 3)), np.eye(4)


def _moments(frames: int, count: int = MAX_MOMENTS) -> Array:
    rows: Array = np.linspace(0, frames - 1, count).round().astype(int)
    return rows


def _outline(place: SitePlace) -> tuple[float, ...]:
    """A zone's extent along eight directions and upright, its facing, and samples of its motion."""
    points = np.concatenate([place.triangles.reshape(-1, 3), place.line, place.points])
    axes = np.array([(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, -1, 0), UP])
    along = (points if len(points) else place.centres[:1]) @ axes.T
    line = place.line if len(place.line) else np.zeros((1, 3))
    samples = [each[_moments(len(each), 12)].ravel() for each in (place.centres, line)]
    numbers = np.r_[along.min(0), along.max(0), place.front.real, place.front.imag, *samples]
    return tuple(numbers.round(3).tolist())


def _digest(source: Path) -> str:
    """Of a file, or of the files in a folder. It is empty if they cannot be read."""
    with suppress(OSError):
        whole = hashlib.sha1(usedforsecurity=False)
        for path in sorted(source.iterdir()) if source.is_dir() else [source]:
            if path == source or (path.is_file() and not path.name.startswith(".")):
                with path.open("rb") as file:
                    whole.update(hashlib.file_digest(file, "sha1").digest())
        return whole.hexdigest()
    return ""


def _listed(names: Collection[str]) -> str:
    more = len(names) - NAMES_LISTED
    listed = ", ".join(f"'{name}'" for name in sorted(names)[:NAMES_LISTED])
    return listed + f" and {more} more" * (more > 0)
