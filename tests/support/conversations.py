"""Conversations in different arrangements, whose lines are keyed on a property."""

import math

import sets
from cues import Fall, Sit, Stand, Strike, Until, Walk

FPS = 24
# Who speaks, from when to when in seconds. Ben puts a word into Anna's long speech.
TWO = [
    ("Anna", 1.1, 3.3),
    ("Ben", 3.9, 6.6),
    ("Anna", 7.3, 17.4),
    ("Ben", 9.0, 9.4),
    ("Ben", 18.1, 20.9),
    ("Anna", 21.4, 23.3),
    ("Ben", 23.8, 26.1),
    ("Anna", 26.7, 29.2),
]
NAMES = ("Anna", "Ben", "Cleo", "Dev", "Eve")


def speak(scene, lines):
    for name in {name for name, *_ in lines}:
        rig = scene.objects[name]
        keys = [(0, False)]
        keys += [k for who, a, b in lines if who == name for k in ((a, True), (b, False))]
        for seconds, talking in keys:
            rig["talking"] = talking
            rig.keyframe_insert('["talking"]', frame=1 + round(seconds * FPS))
    return scene


def face_to_face(lines=TWO, seconds=30):
    scene = sets.fresh(seconds)
    for name, x in (("Anna", -0.65), ("Ben", 0.65)):
        sets.person(name, [Stand(seconds)], (x, 0), (-x, 0))
    return speak(scene, lines)


def side_by_side():
    scene = sets.fresh(30)
    for name, x in (("Anna", -0.4), ("Ben", 0.4)):
        sets.person(name, [Sit(30)], (x, 0), (x, -5))
    return speak(scene, TWO)


def walking():
    scene = sets.fresh(30)
    for name, x in (("Anna", -0.4), ("Ben", 0.4)):
        sets.person(name, [Walk([(x, -34)], 1.1)], (x, 0), (x, -5))
    return speak(scene, TWO)


def seated_circle(count=5):
    scene = sets.fresh(30)
    for number, name in enumerate(NAMES[:count]):
        angle = 2 * math.pi * number / count
        sets.person(name, [Sit(30)], (1.1 * math.cos(angle), 1.1 * math.sin(angle)), (0, 0))
    order = (0, 2, 0, 1, 3, 4, 1, 2, 4)
    lines = [(NAMES[who % count], 2 + 3 * n, 4.4 + 3 * n) for n, who in enumerate(order)]
    return speak(scene, lines)


def visit():
    """Cleo walks up to two who are talking, has her say, and goes."""
    scene = face_to_face([])
    cues = [Until(7), Walk([(0, 0.9)]), Until(21), Walk([(3, 7)])]
    sets.person("Cleo", cues, (0, 7), (0, 0))
    turns = [("Anna", 1, 4), ("Ben", 4.5, 8), ("Anna", 8.5, 11.5), ("Cleo", 13, 16)]
    return speak(scene, [*turns, ("Ben", 16.5, 18), ("Cleo", 18.5, 20.5), ("Anna", 25, 29)])


def blow():
    """Anna knocks Ben down, and Cleo stands by."""
    scene = sets.fresh(18)
    sets.person("Anna", [Until(11), Strike(), Stand(6)], (-0.57, 0), (1, 0))
    sets.person("Ben", [Until(11.4), Fall()], (0.57, 0), (-1, 0))
    sets.person("Cleo", [Stand(18)], (0, 3.5), (0, 0))
    return speak(scene, [("Anna", 1, 3.5), ("Ben", 4, 6.5), ("Anna", 7, 10.8)])


def far_apart():
    """As on the telephone."""
    scene = sets.fresh(30)
    for name, x in (("Anna", -15), ("Ben", 15)):
        sets.person(name, [Stand(30)], (x, 0), (x, -5))
    return speak(scene, TWO)


def blocks():
    """Stand-ins with no head, which only sway."""
    scene = sets.fresh(30)
    for name, x in (("Anna", -0.7), ("Ben", 0.7)):
        block = sets.box(name, (x, 0, 0.5), (0.6, 0.6, 1))
        sets.key(block, "scale", {f: 1 + 0.03 * (f // 6 % 2) for f in range(1, 720, 6)}, 2)
    return speak(scene, TWO)
