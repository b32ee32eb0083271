"""The navigation grid (a node for each cell and storey of walkable ground), and masks on it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..maths import raster
from ..maths.arrays import Array, transform
from ..maths.raster import Lattice, plane_heights, triangle_planes
from ..maths.spatial_hash import gather, unit_2d
from ..model.site import DensityPaint, Obstacle

MAX_STEP_M = 0.3  # the highest stair
STEP_OVER_M = 0.15  # what is lower, and not ground, is walked over
MIN_NORMAL_Z = 0.7  # slopes of up to 45 degrees
MAX_CLEARANCE_M = 1.5  # walls further off than this do not matter
MAX_ROOM_M = MAX_CLEARANCE_M - 0.1  # the most clearance that can be asked for
SIDES = np.array([1, -1, 1j, -1j])
BATCH_TRIANGLES = 200_000
FLAT_ZONE_REACH_M = 1000.0  # up and down from a flat zone
MAX_FLAT_M = 0.5  # a thinner zone counts as flat


class NavGrid:
    """A multi-storey grid, rasterised from the ground's and the obstacles' triangles.

    `centres`, `z`, `clearance` (metres to a wall or ledge) and `from_wall` (the direction away from
    it) are [node], and `links` is [node, side]. The last node is `nowhere`: a failed look-up.
    """

    def __init__(
        self,
        lattice: raster.Lattice,
        ground: Array,
        obstacles: Sequence[Obstacle],
        headroom: float,
        zones: Sequence[Array] = (),
    ) -> None:
        """`zones` are the triangles of places to keep out of."""
        self.lattice, self.cell = lattice, lattice.cell
        self._climb = max(MAX_STEP_M, self.cell)
        self._index_nodes(*_walkable_surfaces(lattice, ground, self._climb))
        blocked = np.zeros(self.nowhere + 1, bool)
        self.covered = np.zeros_like(blocked)  # under an upward face, as the inside of a solid is
        walls = np.full(self.nowhere + 1, np.inf, complex)
        self._mark_blocked(ground, self._climb + 0.01, headroom, blocked, walls)
        for triangles in _triangle_batches(obstacles, lattice):
            self._mark_blocked(triangles, STEP_OVER_M, headroom, blocked, walls)
        for zone in zones:
            inside = in_zone(zone, np.c_[self.centres.real, self.centres.imag, self.z])
            blocked[inside], walls[inside] = True, self.centres[inside]
        blocked[self.nowhere] = True
        beside = self._links()
        self._table[blocked[self._table]] = self.nowhere
        self.links = self._links()  # again: the ground buried under a stair may have been nearest
        self.links[blocked] = self.nowhere
        self._measure_clearance(blocked, walls, beside)

    def _index_nodes(self, cells: Array, z: Array) -> None:
        self.nowhere = count = len(cells)
        self.centres = np.r_[self.lattice.centres(cells), 0].astype(np.complex64)
        self.z = np.r_[z, 1e9].astype(np.float32)
        storeys = np.arange(count) - np.searchsorted(cells, cells)
        self._table = np.full((storeys.max(initial=0) + 1, len(self.lattice)), count, np.int32)
        self._table[storeys, cells] = np.arange(count)
        self._cells = cells

    def _links(self) -> Array:
        """[node, side]: the neighbour within one step's height, or `nowhere`."""
        links = np.full((self.nowhere + 1, 4), self.nowhere, np.intp)
        for side, shift in enumerate((1, -1, self.lattice.columns, -self.lattice.columns)):
            links[:-1, side] = self._storey_at(self._cells + shift, self.z[:-1], self._climb + 1e-3)
        return links

    def _storey_at(self, cells: Array, z: Array, reach: float) -> Array:
        nodes = self._table[0].take(cells).astype(np.intp)
        for storey in self._table[1:]:
            other = storey.take(cells)
            nodes = np.where(np.abs(self.z[other] - z) < np.abs(self.z[nodes] - z), other, nodes)
        return np.where(np.abs(gather(self.z, nodes) - z) <= reach, nodes, self.nowhere)

    def nodes(self, points: Array, z: Array, reach: float = 1.0) -> Array:
        """The node at each point that is nearest in height, if one is within `reach`."""
        return self._storey_at(self.lattice.cells(points), z, reach)

    def nodes_under(self, points: Array, z: Array) -> Array:
        """The top node at each point that is not far above `z`, or else the lowest."""
        nodes = np.full(len(points), self.nowhere)
        for other in self._table[:, self.lattice.cells(points)]:
            nodes = np.where((nodes == self.nowhere) | (self.z[other] < z + 1), other, nodes)
        return nodes

    def clearance_at(self, points: Array, nodes: Array) -> Array:
        """The distance from each point to the nearest wall or ledge."""
        offsets = (points - self.centres[nodes]) * self.from_wall[nodes].conj()
        result: Array = self.clearance[nodes] + offsets.real
        return result

    def wall_gaps(self, points: Array, z: float, reach: float = 1.5) -> Array:
        """`clearance_at` for points at about one height. It is 0 where there is no ground."""
        nodes = self.nodes(points, np.full(len(points), z, np.float32), reach)
        return self.clearance_at(points, nodes)

    def walk(self, starts: Array, z: Array, ends: Array, min_clearance: float = 0) -> Array:
        """March along straight lines. Returns each one's last node, or `nowhere` if blocked."""
        nodes = self.nodes(starts, z)
        needed = np.minimum(self.clearance[nodes] - 0.02, min_clearance)
        stride = max(0.5 * self.cell, min_clearance)
        counts = np.ceil(np.abs(ends - starts) / stride)
        going = np.flatnonzero((nodes < self.nowhere) & (counts > 0))
        step = 0
        while len(going):
            step += 1
            points = starts[going] + (ends[going] - starts[going]) * (step / counts[going])
            found = self.nodes(points, self.z[nodes[going]], self._climb + stride)
            found[self.clearance[found] < needed[going]] = self.nowhere
            nodes[going] = found
            going = going[(found < self.nowhere) & (counts[going] > step)]
        return nodes

    def _mark_blocked(
        self, triangles: Array, low: float, high: float, blocked: Array, walls: Array
    ) -> None:
        """Mark the nodes that have a triangle between `low` and `high` above them."""
        facing, table = raster.triangle_normals(triangles)[:, 2], raster.triangle_planes(triangles)
        bottoms, tops = triangles[..., 2].min(axis=1), triangles[..., 2].max(axis=1)
        slack = 0.71 * self.cell * np.sqrt(1 - facing.clip(-1, 1) ** 2) / (np.abs(facing) + 1e-9)
        for owners, cells in self.lattice.touched(triangles):
            for storey in self._table:
                nodes = storey[cells]
                above = tops[owners] > self.z[nodes] + low
                nodes, owner = nodes[above], owners[above]
                centres, floor = self.centres[nodes], self.z[nodes]
                z, over = raster.plane_heights(table[owner], centres)
                self.covered[nodes[over & (facing[owner] > 0) & (z > floor + high)]] = True
                hit = np.fmax(z - slack[owner], bottoms[owner]) < floor + high
                hit &= np.fmin(z + slack[owner], tops[owner]) > floor + low
                nodes, centres = nodes[hit], centres[hit]
                blocked[nodes] = True
                points = raster.nearest_on_edges(triangles[owner[hit]], centres)
                inside = over[hit] | (np.abs(points - centres) > self.cell)
                points = np.where(inside, centres, points)
                # An upright face tells where the wall is better than the lid over it does.
                better = ~over[hit] | np.isinf(walls[nodes])
                order = np.argsort(~over[hit][better], kind="stable")
                walls[nodes[better][order]] = points[better][order]

    def _measure_clearance(self, blocked: Array, walls: Array, blockers: Array) -> None:
        """Vector distance transform: propagate the nearest wall point from node to node."""
        nearest = np.zeros(len(walls), complex)
        gaps = np.where(blocked, 0, MAX_CLEARANCE_M)

        def relax(nodes: Array, points: Array) -> Array:
            gap = np.abs(points - self.centres[nodes])
            better = gap < gaps[nodes] - 1e-4
            gaps[nodes[better]], nearest[nodes[better]] = gap[better], points[better]
            result: Array = nodes[better]
            return result

        fresh = []
        for side, link, beside in zip(SIDES, self.links.T, blockers.T, strict=True):
            nodes = np.flatnonzero(~blocked & (link == self.nowhere))
            ledges = self.centres[nodes] + side * self.cell / 2
            points = np.where(beside[nodes] == self.nowhere, ledges, walls[beside[nodes]])
            fresh.append(relax(nodes, points))
        while len(front := np.unique(np.concatenate(fresh))):
            fresh = [relax(beside, nearest[front]) for beside in self.links[front].T]
        self.clearance = gaps.astype(np.float32)
        near = ~blocked & (gaps < MAX_CLEARANCE_M)
        self.from_wall = np.where(near, unit_2d(self.centres - nearest), 0).astype(np.complex64)


def _walkable_surfaces(lattice: raster.Lattice, ground: Array, climb: float) -> tuple[Array, Array]:
    """The cell and height of each surface that is level enough, sorted by both."""
    facing = raster.triangle_normals(ground)[:, 2]
    ground, facing = ground[np.abs(facing) >= MIN_NORMAL_Z], facing[np.abs(facing) >= MIN_NORMAL_Z]
    table, found = raster.triangle_planes(ground), []
    for owners, touched in lattice.touched(ground):
        height, over = raster.plane_heights(table[owners], lattice.centres(touched))
        found.append((touched[over], height[over], facing[owners[over]] > 0))
    cells, z, upward = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.lexsort((upward, z, cells))
    cells, z, upward = cells[order], z[order], upward[order]
    # Drop what is buried, and undersides. A lone downward face is a floor with flipped normals.
    hidden = np.zeros(len(cells), bool)
    buried, underside = np.diff(z) <= climb + 0.01, ~upward[:-1] & upward[1:]
    hidden[:-1] = (np.diff(cells) == 0) & (buried | underside)
    return cells[~hidden], z[~hidden]


def _triangle_batches(obstacles: Iterable[Obstacle], lattice: raster.Lattice) -> Iterator[Array]:
    """World triangles of the obstacles over the lattice, in batches that fit in memory."""
    size = np.array([lattice.columns, lattice.rows]) * lattice.cell
    middle = np.array([lattice.corner.real, lattice.corner.imag]) + size / 2
    batch, count = [], 0
    for obstacle in obstacles:
        vertices = transform(obstacle.matrix, obstacle.mesh.vertices)
        offsets = vertices[:, :2] - middle
        if (offsets.min(axis=0) > size / 2).any() or (offsets.max(axis=0) < -size / 2).any():
            continue
        mirrored = np.linalg.det(obstacle.matrix[:3, :3]) < 0
        batch.append(vertices[obstacle.mesh.triangles[:, :: -1 if mirrored else 1]])
        if (count := count + len(batch[-1])) > BATCH_TRIANGLES:
            yield np.concatenate(batch)
            batch, count = [], 0
    if batch:
        yield np.concatenate(batch)


def density_at(lattice: Lattice, points: Array, paints: Sequence[DensityPaint]) -> Array:
    """[point]: the painted value, from 0 to 1, rasterised on the lattice."""
    painted = np.zeros(len(lattice))
    for paint in paints:
        # Each channel is interpolated as though it were the triangles' height.
        tables = [
            triangle_planes(np.dstack([paint.triangles[..., :2], channel]))
            for channel in np.moveaxis(paint.values, 2, 0)
        ]
        for owners, cells in lattice.touched(paint.triangles):
            found = [plane_heights(table[owners], lattice.centres(cells)) for table in tables]
            over = found[0][1]
            values = found[0][0][over]
            if paint.image is not None:
                rows, columns = paint.image.shape
                down = np.floor(found[1][0][over] * rows).astype(int) % rows
                values = paint.image[down, np.floor(values * columns).astype(int) % columns]
            np.maximum.at(painted, cells[over], values)
    return painted[lattice.cells(points)].clip(0, 1)


def in_zone(triangles: Array, points: Array, below: float = 1.0) -> Array:
    """[point]: whether it is over or under a flat zone, or inside a solid one."""
    low, high = float(triangles[..., 2].min()), float(triangles[..., 2].max())
    if high - low < MAX_FLAT_M:
        low, high = low - FLAT_ZONE_REACH_M, high + FLAT_ZONE_REACH_M
    inside = np.zeros(len(points), bool)
    corners = triangles.reshape(-1, 3)[:, :2]
    near = (points[:, :2] >= corners.min(axis=0)) & (points[:, :2] <= corners.max(axis=0))
    level = (points[:, 2] > low - below - 1e-3) & (points[:, 2] < high)
    rows = np.flatnonzero(near.all(axis=1) & level)
    flat = points[rows, 0] + 1j * points[rows, 1]
    for plane in triangle_planes(triangles) if len(rows) else ():
        inside[rows] |= plane_heights(plane[None], flat)[1]
    return inside
