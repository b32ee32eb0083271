"""A small directed scene, the ways to spoil it, and every command to try on it."""

import json
import math
import re

import bpy
import numpy as np
import sets
import staged
import stands

from autodirector import api, cli
from autodirector.blender.fcurves import curves_of

NAN, INF = math.nan, math.inf
SCALES = ("scale", 0), ("scale", 1), ("scale", 2)


def sound_scene():
    scene = sets.fresh(0.5)
    scene.render.resolution_x, scene.render.resolution_y = 64, 36
    sets.walker("Anna", to=(0, -1))
    sets.travel(sets.box("Cart", (2, 0, 0.5), (1, 1, 1)), (2, -1, 0.5))
    sets.box("Wall", (-4, 0, 1), (0.2, 4, 2))
    stands.zone("Area", 2, (8, 8))
    api.direct(scene)
    return scene


def named(name):
    return bpy.context.scene.camera if name == "camera" else bpy.data.objects[name]


def keyed(name, value, *channels, data=False):
    """The value on the middle frames, and 1 round them."""

    def spoil(folder):
        owner = named(name).data if data else named(name)
        for path, index in channels:
            owner.path_resolve(path)
            if old := [
                c for c in curves_of(owner) if (c.data_path, c.array_index) == (path, index)
            ]:
                for point in old[0].keyframe_points:
                    point.co.y = value
            else:
                sets.key(owner, path, {1: 1, 4: 1, 5: value, 8: value, 9: 1}, index)

    return spoil


def held(name, value, path):
    def spoil(folder):
        named(name).animation_data_clear()
        getattr(named(name), path)[:] = (value,) * 3

    return spoil


def mesh_of(name):
    obj = named(name)
    return next(each for each in (obj, *obj.children) if each.type == "MESH").data


def vertex(name, value):
    def spoil(folder):
        points = np.empty((len(mesh_of(name).vertices), 3), np.float32)
        mesh_of(name).vertices.foreach_get("co", points.ravel())
        points[::3] = value
        mesh_of(name).vertices.foreach_set("co", points.ravel())

    return spoil


def emptied(*names):
    return lambda folder: [mesh_of(name).clear_geometry() for name in names]


def frames(first, last):
    def spoil(folder):
        bpy.context.scene.frame_end, bpy.context.scene.frame_start = last, first

    return spoil


def lost_library(folder):
    """The cart's mesh, a prop, a collection and a camera were in it."""
    library, made = folder / "library.blend", [sets.box("Prop", (0, 3, 0.5), (1, 1, 1))]
    made += [sets.own_camera("Lent"), sets.gather("Kit", [sets.box("Bit", (0, 0, 0), (1, 1, 1))])]
    bpy.data.libraries.write(str(library), set(made))
    bpy.data.batch_remove([*made, named("Bit")])
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects, wanted.collections = ["Prop", "Lent"], ["Kit"]
    for obj in wanted.objects:
        bpy.context.scene.collection.objects.link(obj)
    named("Cart").data = wanted.objects[0].data
    bpy.context.scene.timeline_markers.new("Lent", frame=8).camera = wanted.objects[1]
    sets.travel(sets.instance("Kit", wanted.collections[0], (0, 5, 0)), (2, 5, 0))
    library.unlink()


HEAD, HIPS = 'pose.bones["Head"].', 'pose.bones["Hips"].'
ODDITIES = {
    "nan key": keyed("Cart", NAN, ("rotation_euler", 2)),
    "inf key": keyed("Cart", INF, ("delta_location", 0)),
    "nan throughout": keyed("Cart", NAN, ("location", 0)),
    "huge key": keyed("Cart", 1e30, ("delta_location", 0)),
    "nan rig": keyed("Anna", NAN, ("delta_location", 0)),
    "nan rig throughout": held("Anna", NAN, "location"),
    "nan bone": keyed("Anna", NAN, (HEAD + "scale", 0)),
    "inf bone": keyed("Anna", INF, (HIPS + "location", 1)),
    "nan wall": held("Wall", NAN, "location"),
    "nan floor": held("Floor", NAN, "location"),
    "nan area": held("Area", NAN, "location"),
    "nan vertex of an actor": vertex("Cart", NAN),
    "nan vertex of a skin": vertex("Anna", NAN),
    "inf vertex of a skin": vertex("Anna", INF),
    "inf vertex of a wall": vertex("Wall", INF),
    "nan vertex of the floor": vertex("Floor", NAN),
    "inf vertex of the area": vertex("Area", INF),
    "nan camera": keyed("camera", NAN, ("delta_location", 0)),
    "inf camera": keyed("camera", INF, ("delta_rotation_euler", 0)),
    "nan lens": keyed("camera", NAN, ("lens", 0), data=True),
    "flat camera": keyed("camera", 0, *SCALES),
    "flat key": keyed("Cart", 0, *SCALES),
    "flat rig": held("Anna", 0, "scale"),
    "flat bone": keyed("Anna", 0, *((HIPS + path, index) for path, index in SCALES)),
    "flat cart": held("Cart", 0, "scale"),
    "flat wall": held("Wall", 0, "scale"),
    "flat floor": held("Floor", 0, "scale"),
    "flat area": held("Area", 0, "scale"),
    "empty actors": emptied("Cart", "Anna"),
    "empty set": emptied("Wall", "Floor", "Area"),
    "one frame": frames(5, 5),
    "two frames": frames(5, 6),
    "lost library": lost_library,
}
COMMANDS = {
    "direct": "direct IN --out OUT/a.blend --report OUT/r.json --timeline OUT/t.svg",
    "live": "direct IN --live --out OUT/a.blend --report OUT/r.json",
    "analyse": "analyse IN --report OUT/r.json --timeline OUT/t.svg",
    "check": "check IN --report OUT/r.json",
    "floor plan": "preview IN --floor-plan OUT/f.svg",
    "sheet": "preview IN --sheet OUT/s.png",
    "video": "preview IN --video OUT/v.mp4",
    **{ending: f"export IN --to OUT/e.{ending}" for ending in ("otio", "edl", "csv", "toml")},
    "sequence": "export IN --to OUT/e.blend",
    "crowd": "crowd IN --recipe crowd.json --out OUT/a.blend --tracks OUT/t.csv --report OUT/r",
    "stage": "stage IN --story story.json --out OUT/a.blend --report OUT/r.json",
    "cast crowd": "crowd IN --recipe cast.json --out OUT/a.blend --tracks OUT/t.csv",
    "cast story": "stage IN --story roles.json --out OUT/a.blend",
    "join": "join IN --character Anna --play walk:0.5 --out OUT/a.blend",
    "redo": "redo IN --frames 5 9 --out OUT/a.blend",
    "reframe": "reframe IN --out OUT/a.blend",
    "clear": "clear IN --out OUT/a.blend",
}
WRITINGS = {
    "crowd.json": stands.recipe({"count": 3, "area": "Area", "face": "Cart", "clips": ["idle"]}),
    "cast.json": stands.recipe({"count": 2, "area": "Area", "characters": "Anna", "clips": None}),
    "roles.json": staged.story(
        staged.do("translate", "Load", to=[2, 1], speed=3),
        actors={"Cleo": {"character": "Anna"}},
        props={"Load": {"model": "Cart"}},
    ),
    "story.json": staged.story(
        staged.do("look", "Cleo", to="Mark", duration=0.3),
        staged.do("translate", "Cleo", to=[1, 2], speed=3),
        actors={"Cleo": {"at": [0, 2]}},
        places={"Mark": {"object": "Wall"}},
    ),
}


def line_of(command, source, out):
    """Its arguments. The recipe and the story are written beside the source."""
    for name, tables in WRITINGS.items():
        (source.parent / name).write_text(json.dumps(tables))
    places = {"IN": source, **{name: source.parent / name for name in WRITINGS}}
    words = COMMANDS.get(command, command).split()
    return [str(places.get(word) or word.replace("OUT", str(out))) for word in words]


def run_and_check(command, source, out, capfd):
    """Run it, and insist on finite results or a clear message. Returns the exit code."""
    before = non_finite_data(sets.reopen(source))
    capfd.readouterr()
    code = cli.run(line_of(command, source, out))
    printed = capfd.readouterr()
    assert "Traceback" not in printed.err, printed.err
    assert code in (0, 2) or (code, command) == (1, "check")
    assert ("autodirector: error: " in printed.err) == (code == 2) == (not out.exists())
    texts = [p.read_text() for p in out.glob("*") if p.suffix not in (".blend", ".png", ".mp4")]
    for text in (printed.out, printed.err, *texts):
        assert not (
            found := re.search(r"(?i).{0,60}(?<![a-z])(nan|inf|infinity)\b.{0,60}", text)
        ), found[0]
    for path in out.glob("*.blend"):
        assert non_finite_data(sets.reopen(path)) <= before
    return code


def non_finite_data(scene):
    """The names of whatever holds a number that is not finite."""
    found = set()
    for obj in bpy.data.objects:
        curves = [*curves_of(obj), *(curves_of(obj.data) if obj.type == "CAMERA" else ())]
        numbers = [np.array(obj.matrix_basis)]
        for points in (*(c.keyframe_points for c in curves), getattr(obj.data, "vertices", ())):
            if len(points):
                numbers.append(np.empty(len(points) * len(points[0].co), np.float32))
                points.foreach_get("co", numbers[-1])
        if not all(np.isfinite(each).all() for each in numbers):
            found.add(obj.name)
    return found
