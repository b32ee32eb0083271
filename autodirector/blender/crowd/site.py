"""Reads what a crowd needs of a scene: the objects in its recipe, the set and the actors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils.geometry import tessellate_polygon

from ...core.errors import UserError, suggestion
from ...core.progress import Work, scale_progress
from ...crowd.decks import SetPart, rides, site_on_deck
from ...crowd.sim.moving_obstacles import actor_cylinders
from ...director.actors.changing_actors import as_obstacle
from ...director.actors.grouping import ObjectTree, find_moving_groups, varies
from ...director.actors.parts import to_4x4
from ...director.actors.scene_builder import build_scene_model
from ...maths.arrays import Array, length, transform
from ...maths.raster import to_complex
from ...maths.spatial_hash import unit_2d
from ...model.actor import Actor
from ...model.decks import Deck
from ...model.geometry import TriangleMesh
from ...model.recipe import AgentGroup, Recipe
from ...model.scene_sample import SampledObject
from ...model.settings import Settings
from ...model.site import ActorCylinder, DensityPaint, Obstacle, Site, SiteCamera, SitePlace
from ...navigation.soft_things import SetObject, Shape, solid_shapes
from ..overrides import Overrides
from ..read.animated import may_move
from ..read.camera_recording import WatchedCamera
from ..read.meshes import read_mesh
from ..read.ray_caster import BVHRayCaster
from ..read.render_visibility import preserve_scene_state, render_layer, show_as_rendered
from ..read.sampling import sample_scene
from ..read.still_cameras import hold_dependents_still
from ..read.timeline import played_shots
from ..timing import animation_range, time_stretch_of, unstretched
from .decks import find_decks, motions_of, sample_unseen
from .density_paint import paint_names, read_paint

TYPES_WITH_GEOMETRY = {"MESH", "CURVE", "SURFACE", "FONT", "META"}
MIN_PATH_M = 0.1


def read_site(
    scene: Any, recipe: Recipe, ignore: set[bpy.types.Object], frames: range | None = None
) -> Work[Site]:
    """`ignore` holds the objects that are neither set nor actors, such as an earlier crowd.

    What is parented to them is ignored too. With `frames`, those animation frames are read, and
    no cameras.
    """
    named = _named_objects(scene, recipe)
    layer, watches = render_layer(scene), [] if frames else _shot_cameras(scene, recipe)
    frames, stretch = frames or animation_range(scene), time_stretch_of(scene)
    ignore = ignore | {obj for obj in scene.objects if _descends_from(obj, ignore)}
    grounds = {name for group in recipe.groups for name in group.ground}
    with Overrides() as overrides:
        preserve_scene_state(overrides, scene)
        for obj in named.values():
            if obj.type not in TYPES_WITH_GEOMETRY:  # so that its motion is read
                overrides.set(obj, "hide_render", False)
        if any(may_move(named[name]) for name in grounds):
            sample_unseen(overrides, scene, layer, named.values())
        ignore |= hold_dependents_still(overrides, scene).carried
        ignore -= set(named.values())
        sampling = sample_scene(scene, layer, watches, ignore, frames, animation_time=True)
        sample, cameras = yield from scale_progress(sampling, 0, 0.85)
        show_as_rendered(overrides, layer, set(named.values()))
        overrides.enter_context(unstretched(scene))
        scene.frame_set(frames.start)
        layer.update()
        outlines = {name: _read_place(obj, layer.depsgraph) for name, obj in named.items()}
        paints = {g.name: _paints(g, named, layer.depsgraph) for g in recipe.groups}
    for item in sample.items:
        item.changing, item.look_changes = as_obstacle(item.changing), None
    tree = ObjectTree(sample.items, len(sample.frames))
    seats = {name for group in recipe.groups for name in group.seats}
    moving = {
        member
        for group in find_moving_groups(tree, frozenset())
        if any(tree.moves[each] for each in group.members)
        for member in group.members
    }
    actors: tuple[Actor, ...] = ()
    units, warnings = sample.units_per_metre, list(sample.warnings)
    try:
        # Finding the actors needs a ray caster, but a crowd never uses it.
        building = build_scene_model(
            sample, Settings(), lambda _: BVHRayCaster([]), every_piece=True
        )
        world = yield from scale_progress(building, 0.85, 1)
        actors, units, warnings = world.actors, world.units_per_metre, list(world.warnings)
    except UserError:  # nothing is animated, which is no fault here
        moving = set()
    # Such a mesh is often the crowd's own character, and its copies are made opaque.
    warnings = [warning for warning in warnings if "Alpha 0" not in warning]
    to_metres = np.diag((*[1 / units] * 3, 1.0))
    indices = {item.name: index for index, item in enumerate(sample.items)}
    parts_of: dict[str, list[int]] = {}
    for name, outline in outlines.items():
        parts = [indices[name]] if name in indices else []
        if parts and name in grounds:
            parts = parts if len(outline.triangles) else tree.below(parts[0])
        elif parts and name in seats:
            # The child that a mesh instances does not render where it stands itself.
            copied = named[name].instance_type in ("VERTS", "FACES")
            parts = parts if copied else tree.below(parts[0])
        parts_of[name] = parts
    owners = {part: name for name in outlines if name in grounds for part in parts_of[name]}
    whole = {part for name in set(outlines) - grounds for part in parts_of[name]}
    shapes = _solid_shapes(scene, sample.items, to_metres, set(owners), whole)
    places = {
        name: _place_in_metres(outlines[name], parts, sample.items, shapes, to_metres)
        for name, parts in parts_of.items()
    }
    for actor in actors:
        if actor.name in places and actor.name not in grounds:
            # A rig's own origin may stay behind while it walks.
            places[actor.name] = replace(places[actor.name], centres=actor.core)
    _check_shapes(recipe, places)
    carriers = {n: _carriers(scene, tree, parts_of[n]) for n in sorted(grounds) if parts_of[n]}
    decks = find_decks(recipe.groups, carriers, places, units)
    riding = {name for group in recipe.groups if group.name in decks for name in group.ground}
    warnings += [
        f"The ground '{name}' moves, but not as one piece. Agents take it as it is at the start."
        for name in sorted(grounds - riding)
        if moving.intersection(parts_of[name])
    ]
    lasting = {
        index: owners.get(index, item.name)
        for index, item in enumerate(sample.items)
        if shapes[index] and (item.shown is None or item.shown.all())
    }
    obstacles = tuple(
        Obstacle(name, *shape)
        for index, name in lasting.items()
        if index not in moving
        for shape in shapes[index]
    )
    soft = {
        item.name
        for item, solid in zip(sample.items, shapes, strict=True)
        if item.shapes and not solid
    }
    bare = {item.name for item in sample.items if not (item.has_geometry or item.bones)}
    cylinders = {
        actor: actor_cylinders(actor)
        for actor in actors
        if actor.name not in grounds - riding
        if not (soft.intersection(actor.parts) and set(actor.parts) <= soft | bare)
    }
    movers = tuple(each for found in cylinders.values() for each in found)
    painted = {
        name: tuple(replace(each, triangles=each.triangles / units) for each in found)
        for name, found in paints.items()
    }
    notes = tuple(warnings)
    cast = {actor.name: SitePlace(actor.core) for actor in actors}
    site = Site(sample.frames, sample.fps, units, places, obstacles, movers, notes, painted, cast)
    views = (
        SiteCamera(
            camera.frames.start - sample.frames.start,
            camera.poses / (1, 1, 1, units),
            camera.half_views,
            watch.camera.data.type == "PERSP",
        )
        for camera, watch in zip(cameras, watches, strict=True)
    )
    site = replace(site, views=tuple(views), stretch=stretch)
    if not decks:
        return site
    rigid = {
        item.name: SetPart(lasting[index], shapes[index], motions_of(item, units))
        for index, item in enumerate(sample.items)
        if index in lasting and not item.skin
    }
    sites = {}
    for deck in dict.fromkeys(decks.values()):
        floors = {name for g in recipe.groups if decks.get(g.name) is deck for name in g.ground}
        sites[deck] = _seen_from(site, deck, floors, rigid, cylinders)
    return replace(site, aboard={group: sites[deck] for group, deck in decks.items()})


def _solid_shapes(
    scene: Any, items: Sequence[SampledObject], to_metres: Array, ground: set[int], whole: set[int]
) -> list[list[Shape]]:
    """Each item's shapes in the world, less what is brushed through, unless it is to be `whole`."""
    cloths = {obj.name for obj in scene.objects if any(m.type == "CLOTH" for m in obj.modifiers)}
    things = []
    for index, item in enumerate(items):
        pose = to_metres @ to_4x4(item.poses[0])
        shapes = [(mesh, pose @ at) for mesh, at in item.shapes] if np.isfinite(pose).all() else []
        kept = bool(item.skin) or index in whole - ground
        things.append(SetObject(item.name, shapes, index in ground, item.name in cloths, kept))
    return solid_shapes(things)


def _carriers(scene: Any, tree: ObjectTree, parts: list[int]) -> list[SampledObject]:
    """A ground's object, or the largest of those that it holds, and then their parents."""
    shaped = tree.with_geometry(parts) or parts[:1]
    line = [max(shaped, key=lambda part: tree.size([part])) if len(shaped) > 1 else shaped[0]]
    while (parent := tree.items[line[-1]].parent) >= 0:
        line.append(parent)
    # What is in an instance cannot be a parent.
    return [tree.items[index] for index in line if tree.items[index].name in scene.objects]


def _seen_from(
    site: Site,
    deck: Deck,
    grounds: set[str],
    parts: Mapping[str, SetPart],
    cylinders: Mapping[Actor, list[ActorCylinder]],
) -> Site:
    """An actor that the deck is a piece of, such as the ship, is taken part by part."""
    fixed = {
        n for n, p in parts.items() if len(p.motions) > 1 and rides(deck, p.motions, p.corners)
    }
    others = [
        actor
        for actor in cylinders
        if deck.carrier not in actor.parts and (actor.limbs or fixed.isdisjoint(actor.parts))
    ]
    taken = {name for actor in others for name in actor.parts}
    rest = [part for name, part in parts.items() if name not in taken]
    return site_on_deck(site, deck, grounds, rest, [m for each in others for m in cylinders[each]])


def _descends_from(obj: Any, ancestors: set[Any]) -> bool:
    return bool(obj.parent) and (obj.parent in ancestors or _descends_from(obj.parent, ancestors))


def _shot_cameras(scene: Any, recipe: Recipe) -> list[WatchedCamera]:
    try:
        shots = [shot for shot in played_shots(scene) if shot.camera.type == "CAMERA"]
    except UserError:
        shots = []
    for group in recipe.groups:
        if not shots and (group.clear_lens or group.hero):
            raise UserError(
                f"{group.place_of('clear_lens')}: there is no camera to keep clear of. "
                "Direct the scene first, or give it a camera."
            )
    stretch, watches = time_stretch_of(scene), []
    for shot in shots:
        frames = stretch.animation_frames(range(shot.start, shot.end + 1))
        watches.append(WatchedCamera(shot.camera, frames, ""))
    return watches


def _paints(group: AgentGroup, named: dict[str, Any], depsgraph: Any) -> list[DensityPaint]:
    """The group's density map, from its area or else from its ground."""
    if not group.density:
        return []
    for names in ([group.area] if group.area else [], group.ground):
        found = [read_paint(named[name], group.density, depsgraph) for name in names]
        if any(found):
            return [paint for paint in found if paint]
    known = [n for name in (group.area, *group.ground) if name for n in paint_names(named[name])]
    raise UserError(
        f"{group.place_of('density')}: 'density' names '{group.density}', which is no "
        f"vertex group, attribute or mapped image of the area or ground. "
        f"{suggestion(group.density, known)}"
    )


def _named_objects(scene: Any, recipe: Recipe) -> dict[str, Any]:
    objects = {obj.name: obj for obj in scene.objects}
    faults = [
        f"{group.place_of(key)}: '{key}' names '{name}', "
        f"which is not in the scene. {suggestion(name, objects)}"
        for group in recipe.groups
        for key, name in group.objects()
        if name not in objects
    ]
    if faults:
        raise UserError("\n".join(faults))
    return {name: objects[name] for group in recipe.groups for _, name in group.objects()}


def _check_shapes(recipe: Recipe, places: dict[str, SitePlace]) -> None:
    faults = []
    for group in recipe.groups:
        for key, name in group.objects():
            start = f"{group.place_of(key)}: '{key}' names '{name}', which"
            if key == "ground" and not len(places[name].triangles):
                faults.append(f"{start} has no faces to stand on. Name a mesh.")
            if key in ("exclude", "cues.zone") and not len(places[name].triangles):
                faults.append(f"{start} covers no ground. Name a mesh or a closed curve.")
            curved = key == "path" or (key == "area" and group.layout == "curve")
            if curved and length(np.diff(places[name].line, axis=0)).sum() < MIN_PATH_M:
                faults.append(f"{start} is no line to follow. Name a curve.")
    if faults:
        raise UserError("\n".join(faults))


def _read_place(obj: Any, depsgraph: Any) -> SitePlace:
    """An object's own shape in scene units, whether it renders or not."""
    evaluated = obj.evaluated_get(depsgraph)
    # One in an excluded collection is not evaluated, and its matrix may be stale.
    loose = not (evaluated.is_evaluated or obj.parent)
    matrix = np.array(obj.matrix_basis if loose else evaluated.matrix_world)
    marks = [child for child in obj.children_recursive if child.type == "EMPTY"]
    points = np.array([mark.matrix_world.translation for mark in marks] or [matrix[:3, 3]])
    front = complex(unit_2d(-to_complex(matrix[:3, 1]))) or -1j
    place = SitePlace(matrix[None, :3, 3], points=points, front=front)
    if obj.type in TYPES_WITH_GEOMETRY and (data := evaluated.to_mesh()):
        mesh = read_mesh(data)
        place = replace(place, triangles=_triangles(mesh, matrix))
        if not len(mesh.triangles):
            place = replace(place, points=transform(matrix, mesh.vertices))
        evaluated.to_mesh_clear()
    if obj.type == "CURVE" and obj.data.splines:
        line, closed = _centre_line(obj.data)
        place = replace(place, line=transform(matrix, line), closed=closed)
        if closed and len(line) > 2 and not len(place.triangles):
            filled = np.array(tessellate_polygon([line.tolist()]), int).reshape(-1, 3)
            place = replace(place, triangles=place.line[filled])
    return place


def _centre_line(curve: Any) -> tuple[Array, bool]:
    """The longest spline, from a copy that has no thickness."""
    bare = curve.copy()
    holder = bpy.data.objects.new("Line", bare)
    try:
        bare.dimensions, bare.bevel_mode = "3D", "ROUND"
        bare.bevel_depth = bare.extrude = bare.offset = 0
        for spline in sorted(bare.splines, key=lambda each: each.calc_length())[:-1]:
            bare.splines.remove(spline)
        data = holder.to_mesh()
        line = read_mesh(data).vertices if data else np.empty((0, 3))
        return line.astype(float), bool(bare.splines[0].use_cyclic_u)
    finally:
        bpy.data.objects.remove(holder)
        bpy.data.curves.remove(bare)


def _triangles(mesh: TriangleMesh, matrix: Array) -> Array:
    mirrored = np.linalg.det(matrix[:3, :3]) < 0
    result: Array = transform(matrix, mesh.vertices)[mesh.triangles[:, :: -1 if mirrored else 1]]
    return result


def _place_in_metres(
    outline: SitePlace,
    parts: list[int],
    items: Sequence[SampledObject],
    shapes: Sequence[list[Shape]],
    to_metres: Array,
) -> SitePlace:
    """In metres, with what the object instances, and with its motion."""
    scale = to_metres[0, 0]
    rendered = [_triangles(*shape) for part in parts for shape in shapes[part]]
    drawn = rendered and not len(outline.line)
    triangles = np.concatenate(rendered) if drawn else outline.triangles * scale
    centres = outline.centres * scale
    if len(triangles):
        centres = (triangles.min(axis=(0, 1)) + triangles.max(axis=(0, 1)))[None] / 2
    if parts and varies(items[parts[0]].poses):
        centres = transform(motions_of(items[parts[0]], 1 / scale), centres)
    outline = replace(outline, line=outline.line * scale, points=outline.points * scale)
    return replace(outline, centres=centres, triangles=triangles)
