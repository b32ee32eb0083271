"""Small sites for agents, built without Blender, and measurements of their tracks."""

from fractions import Fraction

import numpy as np

from autodirector.core.progress import finish
from autodirector.crowd.sim.simulation import simulate
from autodirector.formats.brains import load_brains
from autodirector.maths.arrays import runs
from autodirector.maths.raster import to_complex
from autodirector.model.geometry import TriangleMesh
from autodirector.model.recipe import AgentGroup
from autodirector.model.site import Obstacle, Site, SitePlace
from autodirector.model.tracks import BodySpec

PERSON = BodySpec(radius=0.2, height=1.75, walk_speed=1.34, run_speed=3.4)
FPS = 24
BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def box(xs, ys, zs=(0, 2.5)):
    """[triangle, corner, 3]"""
    corners = np.array([(x, y, z) for x in xs for y in ys for z in zs], float)
    return corners[[(face[0], face[n], face[n + 1]) for face in BOX_FACES for n in (1, 2)]]


def sheet(xs, ys, z=0.0):
    return box(xs, ys, (z, z))[-2:]


def yard(seconds, walls=(), movers=(), fps=FPS, **places):
    """Each of `places` is a `Place` or some triangles."""
    for name, shape in places.items():
        if not isinstance(shape, SitePlace):
            places[name] = SitePlace(shape.mean(axis=(0, 1))[None], shape)
    meshes = [
        TriangleMesh(wall.reshape(-1, 3), np.arange(3 * len(wall)).reshape(-1, 3)) for wall in walls
    ]
    obstacles = tuple(Obstacle("Wall", mesh, np.eye(4)) for mesh in meshes)
    frames = range(1, max(round(seconds * fps), 1) + 1)
    return Site(frames, Fraction(fps), 1.0, places, obstacles, tuple(movers))


def group(behaviour, count, **keys):
    return AgentGroup(
        behaviour=behaviour, count=count, **{"ground": ("Ground",), "area": "Area"} | keys
    )


def walk(site, *groups, others=(), builds=(PERSON, PERSON)):
    """Tracks and warnings."""
    cast = {each.name: builds for each in groups}
    return finish(simulate(site, groups, load_brains(groups), cast, others))


def flat(*tracks):
    """[frame, agent], as x + iy."""
    return to_complex(np.concatenate([each.places for each in tracks], axis=1).astype(float))


def nearest_gaps(*tracks):
    """[some frames, agent]: the distance to its nearest neighbour."""
    return np.array([np.sort(abs(row[:, None] - row))[:, 1] for row in flat(*tracks)[::3]])


def assert_walkable(tracks, fps=FPS, acceleration=2.5):
    """What a body with locked feet needs of its track."""
    velocity = np.diff(flat(tracks), axis=0) * fps
    turning = np.degrees(abs(np.diff(tracks.headings, axis=0))) * fps
    still, speed = (velocity == 0) & (turning == 0), abs(velocity)
    stands = [run for agent in still.T for run in runs(agent)]
    assert all(len(run) >= fps / 2 for run in stands if run.start and run.stop < len(still))
    assert not np.diff(tracks.places[..., 2], axis=0)[still].any()
    assert turning.max() < 150
    changes = abs(np.diff(velocity, axis=0))[~still[1:]] * fps
    assert np.percentile(changes, 99) < acceleration
    askew = np.degrees(abs(np.angle(velocity * np.exp(-1j * tracks.headings[1:]))))
    assert np.percentile(askew[speed > 0.7], 95) < 20
    assert ((askew > 110) & (speed > 0.1)).sum() < 0.015 * (~still).sum()
