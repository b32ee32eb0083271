"""Particles are a spray: an actor that spans those alive, and blocks nothing."""

import bpy
import numpy as np
import pytest
import sets
from casts import cast_of, scene_model_of
from changing import ball, clearance, emit, grid, is_clear
from measuring import play

from autodirector import api
from autodirector.maths.point_clouds import nearest_distances


def alive(obj):
    particles = (
        obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0].particles
    )
    return np.array([p.location for p in particles if p.alive_state == "ALIVE"]).reshape(-1, 3)


@pytest.mark.parametrize("shown_as", ["OBJECT", "COLLECTION", "HALO"])
def test_a_spray_spans_the_particles_that_are_alive(shown_as):
    scene, nozzle = sets.fresh(3), grid("Nozzle", 0.2, 1, (0, 0, 0.5))
    spray = emit(nozzle, frame_start=10, frame_end=30, lifetime=24, render_type=shown_as)
    spray.instance_collection = sets.gather("Drops", [scene.objects["Drop"]])
    world = scene_model_of(scene)
    (actor,) = world.actors
    assert (actor.name, actor.kind, actor.weight) == ("Nozzle", "prop", 1)
    assert actor.grain == pytest.approx(2 if shown_as == "HALO" else 0.1, rel=0.1)
    assert "particle 'Nozzle' simulation is unbaked" in world.warnings[0]
    for frame in play(scene):
        real, row = alive(nozzle), frame - 1
        assert actor.present[row] == bool(len(real)), frame
        if len(real) > 20:
            points = actor.hull.points(np.array([row]))[0]
            assert nearest_distances(points, real).max() < 1e-3
            inside = ((real >= actor.low[row]) & (real <= actor.high[row])).all(axis=1)
            assert inside.mean() > 0.75 and 1 < actor.point_speeds[row].mean() < 8
    middle = actor.core[30]
    assert is_clear(world, 31, np.add(middle, (0, -5, 0)), np.add(middle, (0, 5, 0)))
    assert clearance(world, 31, middle) > 0.02


@pytest.mark.parametrize("floor", [True, False])
def test_particles_that_fall_for_ever_do_not_stretch_it(floor):
    scene = sets.fresh(6)
    scene.objects["Floor"].hide_render = not floor
    emit(grid("Nozzle", 0.2, 1, (0, 0, 0.5)), frame_end=144, lifetime=500, factor_random=0.3)
    actor = cast_of(scene)["Nozzle"]
    assert actor.low[:, 2].min() > (-0.3 if floor else -7) and actor.size < 9
    assert actor.high[-1, 2] > 1.8


def test_a_car_and_its_smoke_are_two_actors():
    scene = sets.fresh(3)
    emit(sets.travel(sets.box("Car", (0, 0, 0.6), (4, 1.7, 1.2)), (30, 0, 0.6)), normal_factor=2)
    cast = cast_of(scene)
    assert set(cast) == {"Car", "Car particles"} and cast["Car"].size == pytest.approx(4)
    assert api.direct(scene, ignore="Car particles").actors == ("Car",)


def test_snow_and_halos_give_way_to_someone_who_walks():
    scene = sets.fresh(3)
    sky = grid("Sky", 20, 1, (0, 0, 8))
    sky.show_instancer_for_render = False
    emit(sky, normal_factor=0, factor_random=0, count=2000)
    emit(grid("Sparks", 0.2, 1, (3, 0, 1)), render_type="HALO")
    assert list(cast_of(scene)) == ["Sky"]
    sets.walker()
    assert list(cast_of(scene)) == ["Anna"]


def test_particles_that_never_stir_are_part_of_the_set():
    scene, spot = sets.fresh(2), grid("Spot", 0.01, 1, (5, 0, 1))
    still = {"frame_start": -1, "frame_end": -1, "lifetime": 999, "physics_type": "NO"}
    emit(spot, count=3, instance_object=ball("Bush", 1, (0, 0, -9)), **still)
    sets.walker()
    world = scene_model_of(scene)
    assert [actor.name for actor in world.actors] == ["Anna"] and not world.warnings
    assert not is_clear(world, 20, (5, -3, 1.2), (5, 3, 1.2))


def test_a_bake_is_read_and_kept():
    scene, nozzle = sets.fresh(2), grid("Nozzle", 0.2, 1, (0, 0, 0.5))
    emit(nozzle, display_percentage=100)
    bpy.ops.ptcache.bake_all(bake=True)
    scene.frame_set(30)
    before = alive(nozzle)
    assert not scene_model_of(scene).warnings
    assert nozzle.particle_systems[0].point_cache.is_baked
    assert alive(nozzle) == pytest.approx(before)
