"""Helpers for tests of what is recognised: scenes in, events out."""

from dataclasses import replace

import bpy
import numpy as np
import sets

from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.blender.read.sampling import sample_scene
from autodirector.core.progress import finish
from autodirector.director.actors.motion import measure_motions
from autodirector.director.actors.scene_builder import build_scene_model
from autodirector.director.events.detection import ACTION_DETECTORS, run_detectors
from autodirector.model.settings import Settings
from autodirector.spatial.occlusion import OcclusionQuery


def sample():
    scene = bpy.context.scene
    return finish(sample_scene(scene, scene.view_layers[0]))[0]


def scene_model():
    return finish(build_scene_model(sample(), Settings(), BVHRayCaster))


def events_in(world):
    motions = measure_motions(world)
    return finish(run_detectors(motions, OcclusionQuery(world), ACTION_DETECTORS))


class Detected:
    """The events of a scene model, or of the open scene, in seconds and names."""

    def __init__(self, of=None):
        self.world = of or scene_model()
        self.events = events_in(self.world)
        self.kinds = {event.kind for event in self.events}

    def all(self, kind):
        return [event for event in self.events if event.kind == kind]

    def when(self, kind):
        return [event.peak / self.world.rate for event in self.all(kind)]

    def spans(self, kind):
        return np.array([(e.start, e.end + 1) for e in self.all(kind)]) / self.world.rate

    def who(self, kind):
        return [tuple(self.world.actors[a].name for a in e.actors) for e in self.all(kind)]


def window(world, start, stop):
    """Some of a scene model's frames, as if there were no more."""
    actors = tuple(actor.during(slice(start, stop)) for actor in world.actors)
    return replace(world, frames=world.frames[start:stop], actors=actors)


def animate(owner, data_path, curve, index=0):
    """Key every frame from a function of the time in seconds."""
    scene = bpy.context.scene
    frames = range(scene.frame_start, scene.frame_end + 1)
    times = (np.array(frames) - frames.start) / scene.render.fps
    sets.key(owner, data_path, dict(zip(frames, curve(times), strict=True)), index)


def through(*points):
    """A curve of straight lines through (seconds, value)."""
    return lambda times: np.interp(times, *zip(*points, strict=True))


def leap(at, seconds):
    """The height of a free flight."""
    return lambda times: np.maximum(4.905 * (times - at) * (at + seconds - times), 0)


def bend(rig, bone, degrees):
    """Swing a bone of the built-in figure forward, by a curve."""
    path = rig.pose.bones[bone].path_from_id("rotation_quaternion")
    for index, part in enumerate((np.cos, np.sin, np.zeros_like, np.zeros_like)):
        animate(rig, path, lambda times, part=part: part(np.radians(degrees(times)) / 2), index)


def resize(factor):
    """Scale the whole scene, and leave its units as they are."""
    tops = [obj for obj in bpy.context.scene.objects if not obj.parent]
    world = sets.add("World")
    world.scale = (factor,) * 3
    for obj in tops:
        obj.parent = world
