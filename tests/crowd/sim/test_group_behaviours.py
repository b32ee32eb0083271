"""Flocks, schools, herds, marches and charges."""

import numpy as np
import pytest
import sets
from crowds import gaps, nearest_body, shown_bodies
from stands import populate
from yards import FPS, assert_walkable, box, flat, group, nearest_gaps, sheet, walk, yard

from autodirector import api
from autodirector.blender.crowd.store import crowd_objects
from autodirector.core.progress import finish
from autodirector.crowd.sim.flocks import flock
from autodirector.maths.arrays import length, unit
from autodirector.model.site import SitePlace
from autodirector.model.tracks import BodySpec

GROUND = sheet((-24, 24), (-24, 24))
BIRD = BodySpec(0.28, 0.14, 7, 7)


def test_a_flock_is_aligned_together_and_apart_and_misses_the_set():
    tower = box((-3, 3), (4, 10), (0, 30))
    site = yard(20, [tower, GROUND], Ground=GROUND, Area=box((-24, 24), (-24, 24), (2, 18)))
    places = finish(flock(site, group("flock", 80), [BIRD], True)).places
    velocity = np.diff(places, axis=0) * FPS
    assert np.median(length(unit(velocity).mean(axis=1))) > 0.85
    assert np.median(length(places - places.mean(axis=1, keepdims=True))) < 7
    nearest = np.sort(length(places[::6, :, None] - places[::6, None]))[..., 1]
    assert np.percentile(nearest, 2) > 0.4
    assert not (abs(places[..., :2] - (0, 7)).max(axis=2) < 3).any()
    assert places[..., 2].min() > 0.5 and abs(places).max() < 28 and np.ptp(places[..., 2]) > 5
    assert np.percentile(length(velocity), 1) > 3.5


def test_a_flock_follows_a_curve():
    ring = 25 * np.exp(2j * np.pi * np.arange(40) / 40)
    path = SitePlace(
        np.zeros((1, 3)), line=np.c_[ring.real, ring.imag, np.full(40, 9)], closed=True
    )
    birds = group("flock", 30, ground=(), area="", path="Ring")
    middle = flat(finish(flock(yard(20, Ring=path), birds, [BIRD], True))).mean(axis=1)
    assert abs(abs(middle[3 * FPS :]) - 25).max() < 6 and np.ptp(np.unwrap(np.angle(middle))) > 4


@pytest.mark.parametrize("behaviour", ["flock", "school"])
def test_the_built_in_creatures_beat_and_tilt_alike_at_every_level(behaviour):
    scene, shown = sets.fresh(1), []
    for level in ("instanced", "unique", "rigs"):
        populate(scene, count=5, behaviour=behaviour, clips=None, level=level)
        shown.append(shown_bodies(scene, 20, crowd_objects(scene)))
    for body in shown[0]:
        assert all(gaps(body, nearest_body(others, body)).max() < 0.01 for others in shown[1:])
    early = shown_bodies(scene, 22, crowd_objects(scene))
    assert max(abs(a.std() - b.std()) for a, b in zip(early, shown[2], strict=True)) > 0
    api.edit_agent(scene, "Crowd", 2, move=[0, 0, 30])
    assert max(b[:, 2].min() for b in shown_bodies(scene, 20, crowd_objects(scene))) > 30


def test_a_herd_gathers_and_moves_as_one():
    site = yard(25, Ground=GROUND, Area=sheet((-16, 16), (-16, 16)))
    (tracks,), _ = walk(site, group("herd", 30))
    places = flat(tracks)
    ways = np.exp(1j * tracks.headings[15 * FPS :])
    assert places[-1].std() < 0.45 * places[0].std() and np.median(abs(ways.mean(axis=1))) > 0.8
    assert nearest_gaps(tracks).min() > 0.35
    assert_walkable(tracks)


def test_a_column_keeps_its_ranks_round_a_corner_and_halts():
    line = np.array([(-12, 0, 0), (0, 0, 0), (0, 12, 0)], float)
    site = yard(22, Ground=GROUND, Road=SitePlace(line[:1], line=line))
    (tracks,), said = walk(site, group("march", 18, area="", path="Road", layout="grid", columns=3))
    ranks = flat(tracks).reshape(-1, 6, 3)
    assert not said and np.ptp(abs(np.diff(ranks, axis=2))) < 0.01
    assert abs(ranks[-1].mean() - 12j) < 0.7 and np.allclose(
        tracks.headings[-1], np.pi / 2, atol=0.01
    )
    assert abs(ranks[-1] - ranks[-5]).max() < 1e-4 and nearest_gaps(tracks).min() > 0.4


def test_marchers_are_in_step_and_warn_of_what_is_in_the_way():
    scene = sets.fresh(2)
    sets.add("Front", at=(30, 0, 0))
    keys = {"behaviour": "march", "layout": "grid", "goal": "Front", "size_variation": 0}
    populate(scene, count=12, **keys)
    strides = [
        [np.ptp(b[b[:, 2] < 0.25, 0]) for b in shown_bodies(scene, frame, crowd_objects(scene))]
        for frame in (10, 16, 22)
    ]
    assert np.ptp(strides, axis=1).max() < 0.05 < 0.15 < np.ptp(strides, axis=0).min()
    sets.box("Wall", (3, 0, 1), (0.3, 9, 2))
    assert "march through the set" in api.populate(scene, api.stored_recipe(scene)).warnings[-1]


def test_a_charge_waits_and_then_runs():
    site = yard(8, Ground=GROUND, Area=sheet((-20, -14), (-4, 4)), Foe=sheet((14, 22), (-9, 9)))
    (tracks,), _ = walk(site, group("charge", 21, layout="wedge", spacing=1.6, goal="Foe"))
    speeds = abs(np.diff(flat(tracks), axis=0)) * FPS
    assert speeds[:18].max() == 0 and np.median(speeds[5 * FPS :]) > 2.5
