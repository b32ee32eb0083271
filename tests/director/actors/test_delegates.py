"""Of very many loose pieces a few are actors. The rest cost little, but are still in the way."""

from dataclasses import replace

import numpy as np
import pytest
import sets

from autodirector import api
from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.blender.read.sampling import sample_scene
from autodirector.core.progress import finish
from autodirector.director.actors.delegates import MAX_PIECES
from autodirector.director.actors.scene_builder import build_scene_model
from autodirector.director.actors.subjects import find_subjects
from autodirector.director.live.incremental_scene import SceneMonitor
from autodirector.model.marks import RawMark
from autodirector.model.settings import Settings, resolve_settings
from autodirector.spatial.occlusion import OcclusionQuery

BRICK_M, HIT_S, HIT_AT = 0.2, 1.0, np.array([2.1, 0, 1.1])
COLUMNS, ROWS = 20, 10


def burst(start, random):
    """Its place at each time. The blow reaches it later, the further it is from the hit."""
    delay = HIT_S + np.linalg.norm(start - HIT_AT) / 4
    velocity = (start - HIT_AT) / 2 + random.normal((0, -3, 1), 0.3)
    flight_s = (velocity[2] + np.sqrt(velocity[2] ** 2 + 20 * (start[2] - 0.099))) / 10

    def place_at(seconds):
        flown = np.clip(seconds - delay, 0, flight_s)
        return start + velocity * flown - (0, 0, 5 * flown**2)

    return place_at


def wall():
    """A ball bursts a wall of 200 keyed bricks, beside a walker."""
    scene, random = sets.fresh(3), np.random.default_rng(1)
    for column, row in np.ndindex(COLUMNS, ROWS):
        start = BRICK_M * np.array([column + 0.5, 0, row + 0.5])
        sets.move(sets.box(f"Brick {column} {row}", start, [BRICK_M] * 3), burst(start, random))
    ball = sets.box("Ball", HIT_AT, (0.6, 0.6, 0.6))
    sets.move(ball, lambda s: (HIT_AT[0], 0.4 + max(8 * (HIT_S - s), s - HIT_S), HIT_AT[2]))
    sets.travel(sets.box("Walker", (-2, -3, 0.9), (0.4, 0.4, 1.8)), (-2, 0, 0.9))
    return scene


@pytest.fixture(scope="module")
def sample():
    scene = wall()
    return finish(sample_scene(scene, scene.view_layers[0]))[0]


def world_of(sample, every_piece=False, **settings):
    chosen = resolve_settings(("Test", settings))
    return finish(build_scene_model(sample, chosen, BVHRayCaster, every_piece=every_piece))


def names(world):
    return {actor.name for actor in world.actors if not actor.is_filler}


def with_copies(sample, offsets):
    copies = []
    for offset in offsets:
        for item in (item for item in sample.items if item.name.startswith("Brick")):
            poses = item.poses.copy()
            poses[..., 3] += offset
            copies.append(replace(item, name=f"{item.name} {offset}", poses=poses))
    return replace(sample, items=sample.items + copies)


def test_ten_times_the_pieces_are_no_more_actors_and_none_is_lost(sample):
    longer = with_copies(sample, [(COLUMNS * BRICK_M * n, 0, 0) for n in range(1, 10)])
    small, large = world_of(sample), world_of(longer)
    assert len(large.actors) <= len(small.actors) + 4 < MAX_PIECES / 2
    for world, bricks in ((small, 200), (large, 2000)):
        parts = [part for actor in world.actors for part in actor.parts]
        assert len(parts) == len(set(parts)) == bricks + 2
        heap = max(find_subjects(world.actors), key=lambda subject: len(subject.parts))
        own = (world.actors[part] for part in heap.parts)
        assert sum(a.stands_for for a in own if a.name != "Ball") == pytest.approx(bricks)
    boxes = [
        sum(len(s.placed[0][1].triangles) for s in world.actors[-1].hull.surfaces.values())
        for world in (small, large)
    ]
    assert boxes[1] < 5 * boxes[0]


def test_a_few_pieces_are_all_actors_and_so_are_many_for_a_crowd(sample):
    few = [item for item in sample.items if not item.name.startswith("Brick 1")]
    assert len(world_of(replace(sample, items=few)).actors) == len(few) - 1  # but for the floor
    assert len(world_of(sample, every_piece=True).actors) == COLUMNS * ROWS + 2


def test_a_small_heap_beside_a_large_one_is_a_subject_of_its_own(sample):
    far = with_copies(sample, [(40, 0, 0)]).items[len(sample.items) :][:12]
    world = world_of(replace(sample, items=sample.items + far))
    counts = [sum(world.actors[p].stands_for for p in s.parts) for s in find_subjects(world.actors)]
    assert sorted(counts)[-2:] == pytest.approx([12, 200])


def test_pieces_that_are_named_or_marked_are_actors(sample):
    spare = world_of(sample).actors[-1].parts[:4]
    marks = (RawMark(f"{spare[3]} falls", 30, 30, 30),)
    asked = {"weights": {spare[0]: 2}, "actors": [spare[1]], "matters": [f"{spare[2]}@1-9*2"]}
    assert set(spare) <= names(world_of(replace(sample, marks=marks), **asked))
    (filmed,) = (a for a in world_of(sample, subjects=[spare[0]]).actors if a.weight)
    assert (filmed.name, filmed.stands_for) == (spare[0], 1)


def test_a_whole_wall_of_subjects_is_sampled_too(sample):
    world = world_of(sample, subjects=[i.name for i in sample.items if i.name.startswith("Brick")])
    filmed = [actor.name for actor in world.actors if actor.weight]
    assert 20 < len(filmed) < MAX_PIECES / 2
    assert all(name.startswith("Brick") for name in filmed)


def test_the_filler_is_in_the_way_until_it_falls_but_hides_no_delegate(sample):
    world = world_of(sample)
    occlusion = OcclusionQuery(world)
    starts = np.random.default_rng(1).uniform((0.1, -0.5, 0.5), (3.9, -0.5, 1.9), (100, 3))
    ends, first, last = starts + np.array([0, 0.7, 0]), np.zeros(100, int), np.full(100, 71)
    assert not occlusion.line_of_sight(first, starts, ends).any()
    assert occlusion.line_of_sight(last, starts, ends).all()
    assert occlusion.clearance(first, starts, 1) == pytest.approx(0.4, abs=0.01)
    heap = [index for index, actor in enumerate(world.actors) if actor.heap >= 0]
    assert occlusion.line_of_sight(first, starts, ends, heap).all()
    glass = OcclusionQuery(world_of(sample, see_through=[i.name for i in sample.items]))
    assert glass.line_of_sight(first, starts, ends).all()


def test_live_delegates_owe_nothing_to_later_frames_and_the_filmed_one_stays(sample):
    now, whole = 40, world_of(sample)
    frozen = [
        replace(item, poses=item.poses[np.minimum(np.arange(len(item.poses)), now)])
        for item in sample.items
    ]
    monitors = [
        SceneMonitor(each, whole, Settings(), BVHRayCaster)
        for each in (sample, replace(sample, items=frozen))
    ]
    one, other = (finish(monitor.world_at(now)) for monitor in monitors)
    assert names(one) == names(other)
    fillers = one.actors[-1], other.actors[-1]
    assert all(filler.is_filler for filler in fillers)
    starts = np.random.default_rng(1).uniform((0, -3, 0), (4, 0, 2), (200, 3))
    gaps = [OcclusionQuery(each).clearance(np.full(200, now), starts, 1) for each in (one, other)]
    assert np.allclose(*gaps, atol=1e-4)
    assert names(one) <= names(finish(monitors[0].world_at(71, names(one))))


def test_the_hit_is_found_and_the_wall_is_filmed_with_the_walker():
    scene = wall()
    film = api.direct(scene)
    hits = [e for e in film.events if e.kind == "collision" and "Ball" in e.objects]
    assert any(abs(hit.frame - (1 + 24 * HIT_S)) <= 2 for hit in hits)
    subjects = {name.split()[0] for shot in film.shots for name in shot.subjects}
    assert subjects >= {"Brick", "Walker"}
