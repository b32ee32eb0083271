"""The forms that FireBolt's own camera plans take."""

import pytest
import sets

from autodirector import api


def plan(*blocks):
    shots = "".join(
        f'<block storyTime="{start}"><shotFragments>{body}</shotFragments></block>'
        for start, body in blocks
    )
    root = 'cameraPlan name="007" Version="0.1" xmlns="urn:example:camera"'
    return f"<{root}><blocks>{shots}</blocks></cameraPlan>"


def fragment(attributes='duration="1000"', framings=(), dolly=None):
    framed = "".join(f'<framing framingType="{t}" framingTarget="{a}"/>' for t, a in framings)
    moves = f'<movement type="Dolly" directive="To" subject="{dolly}"/>' if dolly else ""
    return (
        f"<shotFragment {attributes}><framings>{framed}</framings>"
        f"<movements>{moves}</movements></shotFragment>"
    )


def read(*args, **more):
    return api.read_plan(plan((0, fragment(*args, **more)))).shots[0].fragments[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2.5,-5.5", (2.5, -5.5)),
        (" 1E-05, +3 ", (1e-5, 3)),
        ("(8,6)", (8, 6)),
        ("1,2,3", (1, 3, 2)),
        ("Smith, John", "Smith, John"),
        ("(old) Tom", "(old) Tom"),
    ],
)
def test_anchors_and_dolly_targets(written, meant):
    found = read(f'duration="1E3" anchor="{written}" shake="1E-05"', dolly=written)
    assert (found.anchor, found.movements[0].target) == (meant, meant)
    assert (found.duration, found.handheld) == (1, 1e-5)


def test_framings_with_unusual_sizes_or_none():
    far = read(framings=[("ExtremeLongLong", "Anna")])
    assert far.framings == (api.Framed("Anna", "extreme_long"),)
    for kind in ("", "None", "Angle"):
        free = read(framings=[(kind, "Anna")])
        assert (free.subjects, free.size, free.framings) == (("Anna",), None, ())
    assert read(framings=[("", "")]).cast == ()
    mixed = read(framings=[("Waist", "Anna"), ("", "Ben")])
    assert [each.size for each in mixed.framings] == ["medium", "medium"]


def test_a_fragment_may_give_its_two_ends():
    text = plan(("", fragment('startTime="500" endTime="2000"')))
    (shot,) = api.read_plan(text).shots
    assert (shot.start, shot.fragments[0].duration) == (0.5, 1.5)


def test_a_dolly_and_a_flash_shorter_than_a_frame_are_filmed():
    scene = sets.fresh(2)
    sets.thrown("Ball", (0, 0, 0.2), (2, 0, 3), at_s=0.2)
    dolly = fragment('duration="1000" anchor="2,-5" height="1" pan="0"', dolly="-1.5,-6")
    flash = fragment('duration="8"', [("Full", "Ball")])
    film = api.direct(scene, plan=plan((0, dolly), (1000, flash)))
    camera = scene.objects[film.shots[0].camera]
    for frame, place in ((1, (2, -5, 1)), (24, (-1.5, -6, 1))):
        scene.frame_set(frame)
        assert camera.matrix_world.translation[:] == pytest.approx(place, abs=0.05)
    assert (film.shots[1].start, film.shots[1].end, film.shots[1].subjects) == (25, 25, ("Ball",))
