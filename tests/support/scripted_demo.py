"""The demo's story played from cues, so that nothing but motion tells what happens in it.

Anna meets Ben and they talk. Carl joins them, knocks Ben down and runs; Anna gives chase.
"""

from __future__ import annotations

import bpy
from cue_player import perform
from cues import Face, Fall, Listen, LookAt, Run, Strike, Talk, Until, Walk, Wave

from autodirector.blender.assets.figure import add_figure
from autodirector.blender.story.scenery import add_town_square, new_sky
from autodirector.procedural.figure.appearance import Look
from autodirector.procedural.figure.gestures import STRIKE_LANDS_S

LENGTH_S = 33
TALK_S = 7.25
TURN_S = 3.0
JOINED_S = TALK_S + 4 * TURN_S + 1.0
STRIKE_S = JOINED_S + 3.5
HIT_S = STRIKE_S + STRIKE_LANDS_S

_ANNA = Look(
    skin="#eab693",
    hair="#8f3f1e",
    shirt="#e0483e",
    trousers="#2f4468",
    shoes="#f1ece2",
    lips="#c04f50",
    hair_style="ponytail",
    slender=True,
)
_BEN = Look(skin="#b07850", hair="#241b18", shirt="#2f8fd0", trousers="#8a7350", lips="#74392f")
_CARL = Look(
    hair="#54392a",
    shirt="#3f7d4e",
    trousers="#35343b",
    shoes="#26211f",
    lips="#c9776a",
    hair_style="quiff",
    beard=True,
    long_sleeves=True,
)

# Where each stands to talk. Carl's mark is within striking range of Ben's.
_ANNAS_MARK, _BENS_MARK, _CARLS_MARK = (-0.65, 0.0), (0.65, 0.0), (0.1, 1.0)
_ARCH, _STALL = (-8.6, -0.4), (-2.2, 8.2)
_ROUND_THE_FOUNTAIN = [
    (4.0, 1.1),
    (8.5, 0.5),
    (11.5, 1.7),
    (12.6, 4.6),
    (11.4, 7.5),
    (8.3, 8.6),
    (3.0, 7.6),
    (-5.0, 4.0),
]


def build_scripted_demo(scene: bpy.types.Scene) -> None:
    """Fill an empty scene with the set, its light and the story."""
    scene.render.fps, scene.render.fps_base = 24, 1.0
    scene.render.resolution_x, scene.render.resolution_y = 1920, 1080
    scene.frame_start, scene.frame_end = 1, LENGTH_S * 24
    scene.collection.children.link(square := bpy.data.collections.new("Town square"))
    add_town_square(square)
    scene.world, scene.view_settings.view_transform = new_sky(), "Standard"
    _perform_story(scene)
    scene.frame_set(scene.frame_start)


def _perform_story(scene: bpy.types.Scene) -> None:
    anna = add_figure(scene, "Anna", _ANNA, at=_ARCH, facing=_BENS_MARK)
    ben = add_figure(scene, "Ben", _BEN, at=_BENS_MARK, facing=_ANNAS_MARK)
    carl = add_figure(scene, "Carl", _CARL, at=_STALL, facing=(_STALL[0] - 0.6, _STALL[1] + 2))
    perform(
        anna,
        [
            Walk([(-4.5, -0.15), (-2.0, 0.0), _ANNAS_MARK], speed=1.42),
            LookAt(_BENS_MARK),
            Until(TALK_S),
            *[Talk(TURN_S), Listen(TURN_S)] * 2,
            LookAt(_CARLS_MARK),
            Face((0.5, 0.6)),
            Until(HIT_S + 0.25),
            LookAt((1.3, -1.1, 0.4)),
            Until(HIT_S + 1.45),
            LookAt(None),
            Run([(0.7, 0.9), *_ROUND_THE_FOUNTAIN]),
        ],
    )
    perform(
        ben,
        [
            Until(2.5),
            Wave(2.5),
            Until(TALK_S),
            *[Listen(TURN_S), Talk(TURN_S)] * 2,
            LookAt(_CARLS_MARK),
            Face(_CARLS_MARK),
            Until(HIT_S),
            Fall(),
        ],
    )
    perform(
        carl,
        [
            Until(JOINED_S - 8.25),
            Walk([(-1.3, 4.6), (-0.45, 2.0), _CARLS_MARK], speed=1.4),
            LookAt(_BENS_MARK),
            Until(JOINED_S + 0.25),
            Talk(3.0),
            Until(STRIKE_S),
            Strike(),
            LookAt(None),
            Run(_ROUND_THE_FOUNTAIN),
        ],
    )
