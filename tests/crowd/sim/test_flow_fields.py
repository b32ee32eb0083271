"""The quick ways over a grid agree with a march over all of it."""

import numpy as np
import pytest
from yards import box, group, sheet, yard

from autodirector.crowd.spawn.goals import build_grid
from autodirector.maths.terrain import Terrain
from autodirector.navigation import flow_field

RADIUS = 0.2


@pytest.fixture(scope="module")
def grid():
    """A floor with a step, a wall with a door, and a strip that is walled off."""
    walls = [box((0, 0.3), (-4, 1)), box((0, 0.3), (2, 4)), box((4, 4.3), (-4, 4))]
    ground = np.r_[sheet((-6, 6), (-4, 4)), sheet((-4, -3), (-2, 2), 0.2)]
    return build_grid(yard(1, walls, Ground=ground), [group("stand", 1)], 1.8, True)


@pytest.fixture(scope="module")
def source(grid):
    return grid.nodes(np.array([-1 + 0j]), np.zeros(1))


@pytest.fixture(scope="module")
def costs(grid, source):
    return flow_field.travel_costs(grid, source, flow_field.passable(grid, RADIUS))


def test_a_flood_reaches_what_a_march_does(grid, source, costs):
    reached = flow_field.reachable(grid, source, RADIUS)
    assert 3 < grid.centres[reached].real.max() < 4
    assert (reached == (costs < flow_field.UNREACHABLE)).all()


@pytest.mark.parametrize("area", [10, 40, 500])
def test_a_region_grows_over_the_nearest_nodes(grid, source, costs, area):
    nearest = np.argsort(costs, kind="stable")[: int(area / grid.cell**2) + 1]
    nearest = nearest[costs[nearest] < flow_field.UNREACHABLE]
    assert flow_field.grow_region(grid, source, area, RADIUS).tolist() == nearest.tolist()


def test_level_ground_ends_at_its_edges():
    terrain = Terrain(np.r_[sheet((0, 4), (0, 4), 1.0), sheet((1, 2), (1, 2), 1.2)])
    points = np.random.default_rng(0).uniform((-0.2, -0.2, 0.9), (4.2, 4.2, 0.9), (20_000, 3))
    floor, step = ((np.abs(points[:, :2] - at) < half).all(1) for at, half in ((2, 2), (1.5, 0.5)))
    assert (terrain.under(points) == np.select([step, floor], [1.2, 1.0], 0.9)).all()
