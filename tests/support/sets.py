"""Small scenes for tests, built from boxes and the built-in figure."""

import bpy
from cue_player import perform
from cues import Listen, Talk, Walk

from autodirector.blender.assets.figure import add_figure
from autodirector.blender.fcurves import new_curve, set_linear_keys

BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
# Name, parent, centre and size. It faces -Y, so its left is +X.
PUPPET = (
    ("Pelvis", None, (0, 0, 0.95), (0.34, 0.2, 0.2)),
    ("Torso", "Pelvis", (0, 0, 1.27), (0.4, 0.22, 0.44)),
    ("Head", "Torso", (0, 0, 1.64), (0.2, 0.22, 0.26)),
    *(
        (f"{name}.{side}", parent.format(side), (sign * x, y, z), size)
        for side, sign in (("L", 1), ("R", -1))
        for name, parent, (x, y, z), size in (
            ("UpperArm", "Torso", (0.26, 0, 1.3), (0.1, 0.1, 0.34)),
            ("Forearm", "UpperArm.{}", (0.27, 0, 1.0), (0.09, 0.09, 0.28)),
            ("Hand", "Forearm.{}", (0.27, 0, 0.8), (0.06, 0.1, 0.14)),
            ("Thigh", "Pelvis", (0.1, 0, 0.68), (0.14, 0.14, 0.4)),
            ("Shin", "Thigh.{}", (0.1, 0, 0.28), (0.12, 0.12, 0.42)),
            ("Foot", "Shin.{}", (0.1, -0.06, 0.04), (0.11, 0.26, 0.08)),
        )
    ),
)


def fresh(seconds=4, start=1, fps=24, fps_base=1.0):
    """A new file with only a floor."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base = fps, fps_base
    scene.frame_end = start + round(seconds * fps / fps_base) - 1
    scene.frame_start = start
    scene.frame_set(start)
    sheet("Floor", (-40, -40, 0), (40, -40, 0), (40, 40, 0), (-40, 40, 0))
    return scene


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def reopen(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.scene


def add(name, data=None, at=(0, 0, 0), parent=None):
    """`at` is in the parent's space."""
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.location, obj.parent = at, parent
    return obj


def mesh(name, vertices, faces):
    data = bpy.data.meshes.new(name)
    data.from_pydata(vertices, [], faces)
    return data


def sheet(name, *corners):
    return add(name, mesh(name, corners, [range(len(corners))]))


def box(name, at, size, parent=None):
    x, y, z = (side / 2 for side in size)
    corners = [(a, b, c) for a in (-x, x) for b in (-y, y) for c in (-z, z)]
    return add(name, mesh(name, corners, BOX_FACES), at, parent)


def walls(name, outline, height, roof=False):
    """Single planes round an outline on the ground."""
    count = len(outline)
    corners = [(x, y, z) for z in (0, height) for x, y in outline]
    faces = [(i, (i + 1) % count, (i + 1) % count + count, i + count) for i in range(count)]
    return add(name, mesh(name, corners, faces + [range(count, 2 * count)] * roof))


def square(half):
    return [(-half, -half), (half, -half), (half, half), (-half, half)]


def key(owner, data_path, values, index=0):
    """Linear keys, from a value for each frame."""
    set_linear_keys(new_curve(owner, data_path, index), list(values), list(values.values()))


def travel(obj, to):
    """In a straight line, over the whole frame range."""
    scene = bpy.context.scene
    for axis, (start, end) in enumerate(zip(obj.location[:], to, strict=True)):
        key(obj, "location", {scene.frame_start: start, scene.frame_end: end}, axis)
    return obj


def move(obj, place_at):
    """Key it on every frame, from its place at each time in seconds."""
    scene = bpy.context.scene
    frames = range(scene.frame_start, scene.frame_end + 1)
    places = [place_at((frame - frames[0]) / scene.render.fps) for frame in frames]
    for axis in range(3):
        key(obj, "location", dict(zip(frames, (p[axis] for p in places), strict=True)), axis)
    return obj


def thrown(name, start, velocity, at_s=1.0, gravity=9.81, floor=0.0, size=0.4):
    """A box that waits, flies, and stays where it comes down on a level `floor`."""
    rise, drop = velocity[2], start[2] - floor - size / 2
    flight = (rise + (rise**2 + 2 * gravity * drop) ** 0.5) / gravity

    def place_at(seconds):
        t = min(max(seconds - at_s, 0), flight)
        x, y, z = (a + b * t for a, b in zip(start, velocity, strict=True))
        return x, y, z - gravity * t * t / 2

    return move(box(name, start, (size,) * 3), place_at), flight


def gather(name, objects, in_scene=True):
    """Move objects to a new collection."""
    collection = bpy.data.collections.new(name)
    for obj in objects:
        for old in obj.users_collection:
            old.objects.unlink(obj)
        collection.objects.link(obj)
    if in_scene:
        bpy.context.scene.collection.children.link(collection)
    return collection


def instance(name, collection, at=(0, 0, 0)):
    obj = add(name, at=at)
    obj.instance_type, obj.instance_collection = "COLLECTION", collection
    return obj


def person(name, cues, at=(0, 0), facing=None):
    rig = add_figure(bpy.context.scene, name, at=at, facing=facing)
    perform(rig, cues)
    return rig


def walker(name="Anna", start=(0, 0), to=(0, -8)):
    return person(name, [Walk([to])], start, to)


def conversation(seconds=6, **timing):
    """Anna speaks, and then Ben."""
    scene, turn = fresh(seconds, **timing), max(seconds / 2, 1)
    person("Anna", [Talk(turn), Listen(turn)], (-0.6, 0), (0.6, 0))
    person("Ben", [Listen(turn), Talk(turn)], (0.6, 0), (-0.6, 0))
    return scene


def puppet(name, helpful_names=True):
    """A person of parented boxes under an empty. Returns the empty, and the parts by role."""
    root, parts, places = add(name), {}, {None: (0, 0, 0)}
    for number, (role, parent, place, size) in enumerate(PUPPET):
        at = [a - b for a, b in zip(place, places[parent], strict=True)]
        label = f"{name} {role}" if helpful_names else f"Cube.{7 * number % 15:03}"
        parts[role], places[role] = box(label, at, size, parts.get(parent, root)), place
    return root, parts


def road():
    curve = bpy.data.curves.new("Road", "CURVE")
    curve.dimensions = "3D"
    spline = curve.splines.new("POLY")
    spline.points.add(2)
    spline.points.foreach_set("co", (0, 0, 0, 1, 4, 0, 0, 1, 4, 9, 0, 1))
    return add("Road", curve)


def car(name, at=(0, 0, 0)):
    """It points along +X, and its wheels turn."""
    root = add(name, at=at)
    box(f"{name} shell", (0, 0, 0.65), (4, 1.7, 0.7), root)
    for number, (x, y) in enumerate(((1.3, 0.9), (1.3, -0.9), (-1.3, 0.9), (-1.3, -0.9))):
        wheel = box(f"{name} wheel {number}", (x, y, 0.3), (0.45, 0.2, 0.45), root)
        key(wheel, "rotation_euler", {1: 0, 200: 60}, 1)
    return root


def own_camera(name, frame=None):
    """A camera of the artist's, with a marker if a frame is given."""
    camera = add(name, bpy.data.cameras.new(name), (0, -6, 1.4))
    camera.rotation_euler.x = 1.5
    if frame is not None:
        bpy.context.scene.timeline_markers.new(name, frame=frame).camera = camera
    return camera
