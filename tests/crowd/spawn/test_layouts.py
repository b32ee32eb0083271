"""Painted density, exclusion zones, curves, formations and seats."""

import bpy
import numpy as np
import pytest
import sets
from crowds import shown_bodies
from stands import populate, raked_stand, recipe, zone
from yards import flat, group, nearest_gaps, sheet, walk, yard

from autodirector import api
from autodirector.blender.assets.figure import add_figure
from autodirector.blender.crowd.store import crowd_objects
from autodirector.model.site import SitePlace

FIELD = {"Ground": sheet((-15, 15), (-15, 15)), "Area": SitePlace(np.zeros((1, 3)))}


@pytest.mark.parametrize("kind", ["weights", "colours", "image"])
def test_the_crowd_is_as_dense_as_the_paint(kind):
    scene = sets.fresh(0.1)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=30, y_subdivisions=2, size=30)
    area = bpy.context.object
    area.hide_render = True

    def paint(x):
        return 0 if x < -5 else 0.3 if x < 5 else 1

    if kind == "weights":
        weights = area.vertex_groups.new(name="Busy")
        for vertex in area.data.vertices:
            weights.add([vertex.index], paint(vertex.co.x), "REPLACE")
    elif kind == "colours":
        colours = area.data.color_attributes.new("Busy", "FLOAT_COLOR", "POINT")
        for vertex, each in zip(area.data.vertices, colours.data, strict=True):
            each.color = (*[paint(vertex.co.x)] * 3, 1)
    else:
        image = bpy.data.images.new("Busy", 3, 1, float_buffer=True)
        image.pixels = [v for x in (-10, 0, 10) for v in (*[paint(x)] * 3, 1)]
    x = populate(scene, count=200, area=area.name, density="Busy", clips=["idle"]).places[0, :, 0]
    assert len(x) == 200 and x.min() > -6.1
    assert 2.2 < (x > 5).sum() / (abs(x) < 5).sum() < 4.5
    with pytest.raises(api.UserError, match="Did you mean 'Busy'"):
        populate(scene, area=area.name, density="Bussy")


def test_nobody_starts_in_or_crosses_an_excluded_zone():
    places = {"Area": sheet((-8, 0), (-4, 4)), "Goal": sheet((5, 10), (-4, 4))}
    site = yard(20, **FIELD | places, Lawn=sheet((-2, 2), (-2, 2), 3))
    (tracks,), _ = walk(site, group("cross", 25, goal="Goal", exclude=("Lawn",)))
    assert abs(tracks.places[..., :2]).max(axis=2).min() > 2
    assert tracks.places[-1, :, 0].min() > 4


@pytest.mark.parametrize("layout", ["grid", "staggered", "wedge", "ring"])
def test_a_formation_keeps_its_spacing_and_its_front(layout):
    site = yard(1, **FIELD, Foe=SitePlace(np.array([(500.0, 0, 0)])))
    keys = {"columns": 7} if layout == "ring" else {"face": "Foe"}
    (tracks,), said = walk(site, group("stand", 20, layout=layout, spacing=1.5, **keys))
    places = flat(tracks)[0]
    assert len(tracks) == 20 and not said
    assert np.allclose(nearest_gaps(tracks), 1.5, atol=0.15)
    ahead = -places / abs(places) if layout == "ring" else 1
    assert abs(np.exp(1j * tracks.headings) - ahead).max() < 0.1
    if layout == "wedge":
        assert (places.real == places.real.max()).sum() == 1


def test_a_queue_stands_along_a_curve_and_says_what_does_not_fit():
    arc = 6 * np.exp(1j * np.linspace(0, np.pi, 60))
    curve = SitePlace(np.zeros((1, 3)), line=np.c_[arc.real, arc.imag, 0 * arc.real])
    site = yard(1, **FIELD | {"Area": curve})
    (tracks,), said = walk(site, group("stand", 30, layout="curve", spacing=1.0))
    assert np.allclose(abs(flat(tracks)), 6, atol=0.02) and "placed 19 of 30" in said[0]


def test_c21_one_to_a_seat_upright_facing_the_target_and_out_of_step():
    scene = sets.fresh(2)
    seats = raked_stand()
    keys = {"ground": "Stand", "seats": "Chairs", "face": "Centre", "clips": ["idle", "seated"]}
    tracks = populate(scene, fill=0.8, **keys)
    assert len(tracks) == 0.8 * len(seats) and (tracks.places == tracks.places[0]).all()
    bodies = shown_bodies(scene, 5, crowd_objects(scene))
    middles = np.array([(b.min(axis=0) + b.max(axis=0)) / 2 for b in bodies])
    gaps = np.linalg.norm(middles[:, None, :2] - seats[:, :2], axis=2)
    taken = gaps.argmin(axis=1)
    assert len(set(taken)) == len(tracks) and gaps.min(axis=1).max() < 0.3
    for body, seat in zip(bodies, seats[taken], strict=True):
        assert abs(body[:, 2].min() - seat[2]) < 0.03 and 1.2 < np.ptp(body[:, 2]) < 1.55
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original in crowd_objects(scene):
            assert each.matrix_world.to_3x3().normalized()[2][2] > 0.9999
    places = flat(tracks)[0]
    assert abs(np.exp(1j * tracks.headings[0]) + places / abs(places)).max() < 0.1
    beside = abs(places[:, None] - places).argsort(axis=1)[:, 1]
    assert np.median(abs((tracks.phases - tracks.phases[beside] + 0.5) % 1 - 0.5)) > 0.25

    late = api.populate(scene, recipe(keys | {"name": "Late", "count": 20, "face": None}))
    assert "placed 12 of 20" in late.warnings[0]
    assert np.allclose(np.sin(late.groups[-1].headings), -1, atol=0.02)  # away from the back


def test_a_bench_is_shared_out():
    scene = sets.fresh(0.2)
    sets.box("Bench", (0, 0, 0.4), (3.4, 0.4, 0.1)).rotation_euler.z = 0.7
    assert len(populate(scene, seats="Bench", clips=["idle", "seated"])) == 6


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"seats": "Floor", "behaviour": "wander"}, "stay there"),
        ({"fill": 0.5}, "there are none"),
        ({"layout": "curve", "area": "Floor"}, "Name a curve"),
        ({"exclude": "Spot"}, "covers no ground"),
        ({"seats": "Pole"}, "nothing to sit on"),
    ],
)
def test_a_layout_that_cannot_be_is_refused(keys, cause):
    scene = sets.fresh(0.1)
    sets.add("Spot")
    sets.box("Pole", (0, 0, 1), (0.1, 0.1, 2))
    zone("Zone", 2)
    with pytest.raises(api.UserError, match=cause):
        populate(scene, **keys)
    assert not crowd_objects(scene)


def test_c22_parts_stay_together_and_rigs_follow_variants_not_heads():
    scene = sets.fresh(0.5)
    rig = add_figure(scene, "Hatter", at=(60, 0))
    coat = rig.children[0].copy()
    scene.collection.objects.link(coat)
    coat.modifiers.new("Thick", "DISPLACE").strength = 0.02
    hat = sets.box("Hat", (0, 0.1, 0), (0.5, 0.2, 0.5), rig)
    hat.parent_type, hat.parent_bone = "BONE", "Head"
    rigs, vertices = len(bpy.data.armatures), len(coat.data.vertices)
    keys = {"count": 5000, "characters": "Hatter", "size_variation": 0}
    populate(scene, **keys)
    assert len(bpy.data.armatures) == rigs and len(crowd_objects(scene)) < 12
    bodies = shown_bodies(scene, 7, crowd_objects(scene))
    assert len(bodies) == 5000 and {len(body) for body in bodies} == {2 * vertices + 8}
    for body in bodies[::250]:
        crown = np.sort(body[:, 2])[-9]
        assert 0.1 < body[:, 2].max() - crown < 0.3 and np.ptp(body[:, :2], axis=0).max() < 1.2
    populate(scene, proxy=True, **keys)
    boxes = shown_bodies(scene, 7, crowd_objects(scene))
    assert len(boxes) == 5000 and len(boxes[0]) < len(bodies[0]) / 10
    for body, proxy in zip(bodies[::250], boxes[::250], strict=True):
        assert (proxy.min(axis=0) < body.min(axis=0) + 0.25).all()
        assert proxy[:, 2].max() > body[:, 2].max() - 0.03  # the hat too
