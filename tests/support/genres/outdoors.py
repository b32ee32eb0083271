"""Vehicles in landscapes, from tens to hundreds of metres across."""

import math
import random

from .parts import (
    ALONG_X,
    ALONG_Y,
    QUARTER,
    cone,
    configure,
    cube,
    cylinder,
    emit,
    empty,
    from_faces,
    glow,
    join,
    key,
    modify,
    path,
    plane,
    rock,
    sphere,
    spin,
    tree,
)
from .registry import View, genre


@genre(
    leads=["Rocket"],
    moments=[(72, "Rocket")],
    frames=240,
    picture=(1080, 1920),
    view=View((55, -70, 8), "Rocket", 50),
)
def rocket():
    """A gantry arm swings clear, and a rocket lifts off on a plume of smoke and climbs away."""
    hull = cylinder((0, 0, 18), (4, 4, 26), name="Rocket")
    fins = [cube((0, 0, 7), (9, 0.3, 4), (0, 0, turn)) for turn in (0, QUARTER)]
    join(hull, cone((0, 0, 34.5), (4, 4, 7)), *fins)
    climb = {
        f: (((f - 72) / 168) ** 3 * 50, 0, 18 + ((f - 72) / 24) ** 2 * 6) for f in range(72, 241, 4)
    }
    key(hull, "location", climb, linear=True)
    key(hull, "rotation_euler", {110: 0, 240: 0.25}, 1)
    nozzle = plane((0, 0, -13.3), 2.5, (math.pi, 0, 0), parent=hull)
    puff = glow(rock((300, 300, -20), 2), (1, 0.5, 0.1), 3)
    smoke = emit(nozzle, puff, (48, 240), count=1500, lifetime=45, normal_factor=22)
    configure(smoke, factor_random=4, particle_size=1.2, size_random=0.6)
    smoke.effector_weights.gravity = 0
    ground = plane(size=900)
    modify(ground, "COLLISION")
    configure(ground.collision, damping_factor=0.8, friction_factor=0.1)
    for side in (-1, 1):
        cube((side * 4, 0, 2.5), (2, 6, 5))
    cube((-9, 0, 17), (3, 3, 34))
    key(cube((-8, 0, 28), (6, 1, 1), origin=(-3, 0, 0)), "rotation_euler", {20: 0, 55: 1.5}, 2)
    cube((-45, 40, 5), (24, 14, 10))
    sphere((30, 35, 6), 12)


@genre(
    leads=["Boat"],
    moments=[(150, "Boat")],
    frames=300,
    fps=25,
    view=View((-26, -2, 6), "Boat", 30),
)
def boat():
    """A sailing boat pitches across a rolling sea, past a buoy and towards a lighthouse."""
    sea = modify(plane((-60, -60, 0)), "OCEAN", spatial_size=60, repeat_x=3, repeat_y=3)
    configure(sea, resolution=7, viewport_resolution=5, wave_scale=1.1, wind_velocity=12)
    key(sea, "time", {1: 1, 300: 13}, linear=True)
    deck = [(-1.2, -3, 0.9), (1.2, -3, 0.9), (1.3, 1, 0.9), (0, 4, 1.2), (-1.3, 1, 0.9)]
    keel = [(x * 0.4, y * 0.8, -0.8) for x, y, _ in deck]
    sides = [(n, n + 5, (n + 1) % 5 + 5, (n + 1) % 5) for n in range(5)]
    hull = from_faces("Boat", deck + keel, [range(5), range(9, 4, -1), *sides])
    cylinder((0, 0.8, 4.4), (0.16, 0.16, 7), parent=hull)
    cube((0, -1, 1.2), (1.5, 2, 0.7), parent=hull)
    from_faces("Sail", [(0, 0.7, 2), (0.8, -3, 2), (0, 0.7, 7.7)], [(0, 1, 2)]).parent = hull
    key(hull, "location", {1: 24, 300: -24}, 1, linear=True)
    hull.rotation_euler.z = math.pi
    buoy = cone((5, 0, 1), (1.4, 1.4, 2.8), name="Buoy")
    for obj, rest in ((hull, 0), (buoy, 0.8)):
        key(obj, "location", {1: rest, 31: rest + 0.5, 61: rest}, 2, loop=True)
        key(obj, "rotation_euler", {1: -0.12, 26: 0.12, 51: -0.12}, 0, loop=True)
        key(obj, "rotation_euler", {1: 0.1, 41: -0.1, 81: 0.1}, 1, loop=True)
    rock((30, -50, 0), (24, 20, 9))
    cylinder((30, -50, 10), (3.5, 3.5, 14))
    glow(sphere((30, -50, 18), 3))
    glow(sphere(size=500), (0.4, 0.6, 1), 1).data.flip_normals()


def _cow(at, heading):
    body = cube(at, (2, 0.9, 0.9), (0, 0, heading), name="Cow")
    cube((1.25, 0, 0.45), (0.7, 0.5, 0.55), parent=body)
    for x, y in ((0.75, 0.3), (0.75, -0.3), (-0.75, 0.3), (-0.75, -0.3)):
        cylinder((x, y, -0.8), (0.22, 0.22, 0.8), parent=body)
    return body


@genre(
    leads=["UFO", "Cow"],
    moments=[(135, "Cow"), (235, "Cow"), (275, "UFO")],
    frames=336,
    view=View((11, 27, 4), (0, 0, 5.6), 35),
)
def abduction():
    """A flying saucer stops over a farm, lifts one of three cows up a beam and shoots off."""
    cow = _cow((0, 0, 1.2), 0.3)
    key(cow, "location", {125: 1.2, 235: 10.6}, 2)
    key(cow, "rotation_euler", {125: (0, 0, 0.3), 235: (0.5, -0.6, 5)})
    key(cow, "scale", {205: 1, 238: 0})
    _cow((-6, 3, 1.2), 2), _cow((6, -4, 1.2), -1)
    saucer = join(sphere(size=(8, 8, 1.4), name="UFO"), sphere((0, 0, 0.6), (3.2, 3.2, 2.4)))
    for angle in (n * math.tau / 8 for n in range(8)):
        glow(sphere((3.6 * math.cos(angle), 3.6 * math.sin(angle), -0.3), 0.5, parent=saucer))
    above = (0, 0, 11)
    key(
        spin(saucer, 2, 48),
        "location",
        {1: (60, -50, 26), 90: above, 262: above, 300: (-220, -160, 110)},
    )
    ray = glow(
        cone((0, 0, -0.5), (5, 5, 10.5), parent=saucer, origin=(0, 0, 5.25)), (0.3, 1, 0.4), 2, 0.2
    )
    # Open between its ribs, so that the cow also shows where transparency is not drawn.
    modify(ray, "WIREFRAME", thickness=0.06)
    key(ray, "scale", {100: 0, 118: 1, 238: 1, 252: 0})
    plane(size=200)
    cube((-11, -11, 2.5), (8, 10, 5))
    cube((-11, -11, 5), (5.7, 9.9, 5.7), (0, QUARTER / 2, 0))
    cylinder((-18, -10, 5), (4, 4, 10))
    modify(
        cube((-14, 8, 0.6), (0.15, 0.15, 1.2)),
        "ARRAY",
        count=15,
        relative_offset_displace=(13.3, 0, 0),
    )
    cube((0, 8, 0.9), (28, 0.06, 0.15))
    for x, y in ((13, -12), (18, -5), (5, -22), (-26, -4)):
        tree(x, y, 7)


@genre(
    leads=["Tank", "Shell", "Tower"],
    moments=[(140, "Shell"), (170, "Tower")],
    frames=270,
    fps=30,
    view=View((-17, 11, 6), (25, -5, 2), 35),
)
def tank():
    """A tank drives up, turns its turret and fires, and a far watchtower blows up and topples."""
    hull = cube((0, 0, 1.2), (3, 6, 1.2), name="Tank")
    key(
        hull,
        "location",
        {
            1: (0, -17, 1.2),
            80: (0, 0, 1.2),
            140: (0, 0, 1.2),
            143: (-0.3, 0, 1.25),
            155: (0, 0, 1.2),
        },
    )
    for x in (-1.6, 1.6):
        for y in (-2.2, -1.1, 0, 1.1, 2.2):
            wheel = cylinder((x, y, -0.7), (1, 1, 0.5), ALONG_X, parent=hull)
            wheel.rotation_mode = "YXZ"
            key(wheel, "rotation_euler", {1: 0, 80: -34}, 0)
    turret = cylinder((0, 0, 1.05), (2.4, 2.4, 0.9), name="Turret", parent=hull)
    key(turret, "rotation_euler", {85: 0, 125: -QUARTER}, 2)
    barrel = cylinder((0, 2.8, 0.2), (0.3, 0.3, 4), (QUARTER + 0.1, 0, 0), parent=turret)
    key(barrel, "location", {140: 2.8, 142: 2.1, 158: 2.8}, 1)
    shell = sphere(size=(0.9, 0.35, 0.35), name="Shell")
    arc = {140 + n: (4.8 + n * 2.45, 0, 2.65 + n * 0.3 - n * n * 0.006) for n in range(31)}
    key(shell, "location", arc, linear=True)
    key(shell, "hide_render", {1: True, 140: False, 171: True})
    for at, size, frame, lasts in (((5.6, 0, 2.7), 2, 139, 7), ((78, 0, 6), 13, 169, 28)):
        key(
            glow(rock(at, size), (1, 0.4, 0)),
            "scale",
            {frame: 0, frame + lasts // 4: 1, frame + lasts: 0},
        )
    tower = cube((80, 0, 0), (3, 3, 13), name="Tower", origin=(0, 0, -6.5))
    join(tower, cube((80, 0, 14), (5.5, 5.5, 3)), cone((80, 0, 16.5), (9, 9, 2)))
    key(tower, "rotation_euler", {172: 0, 198: -0.4, 215: -1.42, 220: -1.35, 225: -1.42}, 0)
    emit(
        rock((80, 0, 6), 3),
        cube((0, 0, -50)),
        (170, 173),
        count=60,
        lifetime=70,
        normal_factor=12,
        particle_size=0.7,
    )
    plane((40, 0, 0), 400)
    chance = random.Random(2)
    for _ in range(14):
        rock(
            (chance.uniform(12, 120), chance.choice((-1, 1)) * chance.uniform(22, 60), 0),
            chance.uniform(2, 7),
        )


@genre(
    leads=["Engine"],
    moments=[(215, "Engine")],
    frames=480,
    view=View((-16, -62, 13), (-2, 5, 6), 32),
)
def train():
    """A train of three wagons winds through wooded hills, passing a windmill that turns."""
    track = path([(-130, 45, 0), (-60, 20, 0), (0, -45, 0), (60, 15, 0), (130, 30, 0)])
    track.data.resolution_u = 32
    sleepers = cube(size=(0.5, 3.2, 0.3))
    modify(sleepers, "ARRAY", fit_type="FIT_CURVE", curve=track, relative_offset_displace=(3, 0, 0))
    modify(sleepers, "CURVE", object=track)
    for n in range(4):
        car = cube(
            size=(8, 2.8, 2.6 if n else 0.8),
            origin=(0, 0, -2.4 if n else -1.4),
            name="Wagon" if n else "Engine",
        )
        wheels = [
            cylinder((x, y, 0.8), (1.3, 1.3, 0.3), ALONG_Y)
            for x in (-2.6, 2.6)
            for y in (-1.3, 1.3)
        ]
        join(car, *wheels)
        if not n:
            boiler = cylinder((1.2, 0, 2.9), (2.3, 2.3, 5.4), ALONG_X)
            join(
                car,
                boiler,
                cube((-2.6, 0, 3.3), (2.6, 2.8, 3.2)),
                cylinder((3, 0, 4.6), (0.9, 0.9, 1.8)),
            )
        follow = car.constraints.new("FOLLOW_PATH")
        configure(
            follow,
            target=track,
            use_curve_follow=True,
            use_fixed_location=True,
            forward_axis="FORWARD_X",
        )
        key(follow, "offset_factor", {1: 0.2 - n * 0.031, 480: 0.86 - n * 0.031}, linear=True)
    join(cylinder((-6, 6, 7), (7, 7, 14), name="Windmill"), cone((-6, 6, 16), (8.5, 8.5, 4)))
    hub = spin(empty((-6, 2, 13)), 1, 72)
    for n in range(4):
        cube(size=(1.8, 0.15, 9), turn=(0, n * QUARTER, 0), parent=hub, origin=(0, 0, -5))
    plane(size=600)
    for x, y, size in ((-70, 95, 110), (25, 105, 140), (115, 90, 90), (-150, 100, 80)):
        rock((x, y, -4), (size, size * 0.7, size * 0.45))
    chance = random.Random(7)
    for _ in range(26):
        tree(chance.uniform(-60, 75), chance.uniform(28, 55), chance.uniform(7, 12))
    for x, y in ((-45, -22), (38, -27), (52, -20)):
        tree(x, y, 8)
