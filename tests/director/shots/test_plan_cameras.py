"""Each framing, angle, direction and movement of a plan, against Blender's own projection."""

import math

import bpy
import numpy as np
import pytest
import sets
from cues import Stand, Walk
from filming import joint, on_screen
from mathutils import Vector
from plans import apart, at, heading, on_frame, place, realise, surface, tilt

MIDDLE, LAST = 7, 12
# The share of the frame's height that a standing figure of the usual build spans.
SHARES = {"extreme_long": 0.19, "long": 0.42, "full": 0.76}


@pytest.fixture
def pair():
    """Anna faces -Y, and Ben stands behind her, to one side."""
    scene = sets.fresh(0.5)
    sets.person("Anna", [Stand(1)])
    sets.person("Ben", [Stand(1)], (1, 4))
    return scene


def head(name):
    return joint(bpy.data.objects[name], "Head")


def lowest_of(name, bone):
    """Of the skin that the bone alone moves."""
    (skin,) = (obj for obj in bpy.data.objects[name].children if obj.type == "MESH")
    group = skin.vertex_groups[bone].index
    own = [any(g.group == group and g.weight > 0.99 for g in v.groups) for v in skin.data.vertices]
    return surface(name)[own, 2].min()


def height_on_screen(name):
    return np.ptp(on_frame(name)[:, 1])


@pytest.mark.parametrize("size", SHARES)
def test_sizes_that_show_the_whole_figure(pair, size):
    film = realise({"subjects": "Anna", "size": size, "angle": "level", "direction": "front"})
    assert (film.shots[0].size, film.warnings) == (size, ())
    at(MIDDLE)
    assert height_on_screen("Anna") == pytest.approx(SHARES[size], rel=0.05)
    assert on_frame("Anna").min() > 0 and on_frame("Anna").max() < 1


@pytest.mark.parametrize(
    "size", ["medium_long", "medium", "medium_close", "close", "extreme_close"]
)
def test_sizes_that_cut_at_a_landmark(pair, size):
    film = realise({"subjects": "Anna", "size": size, "angle": "level", "direction": "front"})
    assert (film.shots[0].size, film.warnings) == (size, ())
    at(MIDDLE)
    crown, neck = surface("Anna")[:, 2].max(), head("Anna")
    hips, chin = joint(pair.objects["Anna"], "Hips").z, lowest_of("Anna", "Head")
    skull = crown - chin
    # The frame's lower edge, and the share of the frame above the crown.
    edge, headroom = {
        "medium_long": (hips / 2, 0.1),
        "medium": (chin - 1.05 * (chin - hips), 0.1),
        "medium_close": (chin - 0.56 * (chin - hips), 0.09),
        "close": (chin - 0.55 * skull, 0.06),
        "extreme_close": (chin - 0.08 * skull, -0.12),
    }[size]
    top, bottom = (on_screen(pair, Vector((neck.x, neck.y, z))).y for z in (crown, edge))
    assert top - bottom == pytest.approx(1 - headroom, rel=0.05)
    assert top == pytest.approx(1 - headroom, abs=0.05)


@pytest.mark.parametrize(("size", "share"), [("long", 0.42), ("full", 0.76), ("medium", 0.92)])
def test_sizes_of_a_thing_that_does_not_move(size, share):
    sets.fresh(0.5)
    sets.box("Crate", (0, 0, 1), (2, 2, 2))
    realise({"subjects": "Crate", "size": size, "move": "hold"})
    at(MIDDLE)
    assert np.ptp(on_frame("Crate"), axis=0).max() == pytest.approx(share, rel=0.05)


def test_two_actors_each_at_a_size_of_their_own(pair):
    framings = [{"actor": "Anna", "size": "full"}, {"actor": "Ben", "size": "long"}]
    assert not realise({"framings": framings, "angle": "level"}).warnings
    at(MIDDLE)
    for name, size in (("Anna", "full"), ("Ben", "long")):
        assert height_on_screen(name) == pytest.approx(SHARES[size], rel=0.05)
        assert all(0 < axis < 1 for axis in on_screen(pair, head(name))[:2])


@pytest.mark.parametrize(
    ("angle", "down"), [("high", 30), ("raised", 10), ("level", 0), ("low", -30), (55, 55)]
)
def test_angles(pair, angle, down):
    assert not realise({"subjects": "Anna", "size": "medium", "angle": angle}).warnings
    assert abs(tilt(MIDDLE) + down) < 2


def test_eye_level(pair):
    realise({"subjects": "Anna", "size": "full", "angle": "eye"})
    eyes = head("Anna") + Vector((0, 0, 0.11))
    toward = eyes - place(MIDDLE)
    assert abs(math.degrees(math.asin(toward.normalized().z))) < 2


@pytest.mark.parametrize(
    ("direction", "degrees"),
    [
        ("front", [0]),
        ("left", [90]),
        ("right", [-90]),
        ("back", [180]),
        ("three_quarter", [40, -40]),
        ("profile", [90, -90]),
        ("rear_quarter", [135, -135]),
        (-65, [-65]),
    ],
)
def test_directions(direction, degrees):
    scene = sets.fresh(0.5)
    sets.person("Anna", [Stand(1)], (0, 0), (3, -3))
    assert not realise({"subjects": "Anna", "size": "medium", "direction": direction}).warnings
    at(MIDDLE)
    left, right = (joint(scene.objects["Anna"], f"UpperArm.{side}") for side in "LR")
    faces = (left - right).cross(Vector((0, 0, 1))).xy
    toward = (place(MIDDLE) - joint(scene.objects["Anna"], "Hips")).xy
    assert min(apart(math.degrees(toward.angle_signed(faces)), each) for each in degrees) < 2


def test_an_anchor_takes_the_lens_that_gives_the_size(pair):
    film = realise({"subjects": "Anna", "size": "full", "anchor": [4, -9], "height": 1})
    assert not film.warnings
    assert (place(1) - Vector((4, -9, 1))).length < 0.02
    assert height_on_screen("Anna") == pytest.approx(0.76, rel=0.05)


def test_a_locked_off_camera(pair):
    film = realise(
        {
            "anchor": [-5, -5, 3],
            "heading": 140,
            "angle": 12,
            "lens_mm": 33,
            "fstop": 2.8,
            "focus": 6,
        }
    )
    camera = at(LAST)
    assert (place(LAST) - Vector((-5, -5, 3))).length < 0.01
    assert apart(heading(LAST), 140) < 0.1 and tilt(LAST) == pytest.approx(-12, abs=0.1)
    optics = camera.data.lens, camera.data.dof.aperture_fstop, camera.data.dof.focus_distance
    assert optics == pytest.approx((33, 2.8, 6))
    assert not film.warnings


def test_an_anchor_on_an_actor_is_its_point_of_view(pair):
    assert not realise({"subjects": "Anna", "anchor": "Ben"}).warnings
    assert (place(1) - head("Ben")).length < 0.7


def test_over_the_shoulder():
    scene = sets.conversation(1)
    assert not realise({"subjects": "Anna", "over": "Ben"}).warnings
    at(12)
    anna, ben = (on_screen(scene, head(name)) for name in ("Anna", "Ben"))
    assert ben.z < anna.z and -0.05 < ben.x < 1.05 and abs(ben.x - anna.x) > 0.2


@pytest.fixture
def street():
    """Anna walks along +X past Ben, and a balloon rises."""
    scene = sets.fresh(3)
    sets.person("Anna", [Walk([(9, 0)])], (-2, 0), (9, 0))
    sets.person("Ben", [Stand(3)], (3, 6))
    sets.travel(sets.box("Balloon", (0, 3, 1), (0.6, 0.6, 0.6)), (0, 3, 5))
    return scene


FROM_THE_KERB = {"subjects": "Anna", "anchor": [-1, -7, 1.5], "lens_mm": 35}
END = 72


def moved(**movements):
    film = realise(FROM_THE_KERB | movements)
    assert not film.warnings
    assert (place(1) - Vector((-1, -7, 1.5))).length < 0.03
    return film


def test_dolly_to(street):
    moved(dolly={"to": [4, -4]})
    assert (place(END) - Vector((4, -4, 1.5))).length < 0.03
    assert (place(2) - place(1)).length < 0.1 * (place(37) - place(36)).length  # it eases in
    assert 0 < on_screen(street, head("Anna")).x < 1  # the director keeps her in frame


def test_dolly_to_an_actor_stops_short(street):
    realise({"subjects": "Ben", "anchor": [3, -3, 1.5], "lens_mm": 25, "dolly": {"to": "Ben"}})
    assert 1.2 < (place(END) - head("Ben")).length < 2.2


def test_dolly_with(street):
    moved(dolly={"with": "Anna"})
    gaps = [(place(frame) - head("Anna")).length for frame in range(1, END + 1, 5)]
    assert max(gaps) < 1.05 * min(gaps)
    assert place(END).x - place(1).x > 3 and place(END).z == pytest.approx(1.5, abs=0.01)


def test_crane_to(street):
    moved(crane={"to": 5})
    assert (place(END) - Vector((-1, -7, 5))).length < 0.03


def test_crane_with(street):
    moved(subjects="Balloon", crane={"with": "Balloon"})
    gaps = [place(frame).z - street.objects["Balloon"].location.z for frame in range(1, END + 1, 5)]
    assert np.ptp(gaps) < 0.05
    assert (place(END).xy - place(1).xy).length < 0.01


@pytest.mark.parametrize("target", [100, "Ben", [8, -7]])
def test_pan_to(street, target):
    moved(pan={"to": target})
    wanted = (
        target
        if target == 100
        else 90
        if target != "Ben"
        else 180 - math.degrees(math.atan2(4, 13))
    )
    assert apart(heading(END), wanted) < 2
    assert (place(END) - place(1)).length < 1e-3


def test_pan_with(street):
    moved(pan={"with": "Anna"})
    offs = []
    for frame in range(1, END + 1, 5):
        toward = head("Anna") - place(frame) if at(frame) else None
        offs.append(heading(frame) - math.degrees(math.atan2(toward.x, -toward.y)))
    assert max(apart(off, offs[0]) for off in offs) < 2
    assert apart(heading(END), heading(1)) > 20


@pytest.mark.parametrize(("target", "degrees"), [(25, 25), ([-1, 0, 8.5], 45)])
def test_tilt_to(street, target, degrees):
    moved(tilt={"to": target})
    assert abs(tilt(END) - degrees) < 2


def test_tilt_with(street):
    moved(subjects="Balloon", tilt={"with": "Balloon"})
    offs = []
    for frame in range(1, END + 1, 5):
        toward = -place(frame) + street.objects["Balloon"].location
        offs.append(tilt(frame) - math.degrees(math.asin(toward.normalized().z)))
    assert np.ptp(offs) < 2 and tilt(END) - tilt(1) > 15


def sharpness(frame, name):
    """The focus distance over the actor's depth."""
    return at(frame).data.dof.focus_distance / on_screen(bpy.context.scene, head(name)).z


def test_focus_to(street):
    realise(FROM_THE_KERB | {"focus": {"on": "Anna", "to": "Ben"}}, depth_of_field=False)
    assert (sharpness(1, "Anna"), sharpness(END, "Ben")) == pytest.approx((1, 1), rel=0.05)
    assert at(END).data.dof.use_dof


def test_focus_with(street):
    moved(subjects="Balloon", pan={"with": "Balloon"}, focus={"with": "Anna"})
    for frame in range(1, END + 1, 10):
        assert sharpness(frame, "Anna") == pytest.approx(1, rel=0.05)


def test_the_camera_does_not_jump_between_fragments(street):
    fragments = [
        FROM_THE_KERB | {"duration": 1, "dolly": {"with": "Anna"}},
        {"duration": 1, "lens_mm": 50, "fstop": 2, "crane": {"to": 2}},
        {"subjects": "Anna", "size": "full", "angle": "level"},
    ]
    film = realise({"fragment": fragments})
    assert (len(film.shots), film.warnings) == (1, ())
    frames = range(1, END + 1)
    rows = np.array(
        [[*place(f), heading(f) % 360 / 20, tilt(f) / 20, at(f).data.lens / 10] for f in frames]
    )
    for join in (24, 48):  # neither in place nor in speed
        assert np.abs(np.diff(rows[join - 3 : join + 3], 2, axis=0)).max() < 0.02
    assert (at(24).data.lens, at(END).data.lens) == pytest.approx((35, 50), abs=0.5)
    assert abs(tilt(END)) < 2
    assert height_on_screen("Anna") == pytest.approx(0.76, rel=0.05)
