"""A keyed story of three people: what is recognised, and how presets and sliders film it."""

from itertools import combinations, pairwise

import bpy
import numpy as np
import pytest
from casts import scene_model_of
from scripted_demo import build_scripted_demo

from autodirector.core.progress import finish
from autodirector.director.offline import direct_offline
from autodirector.formats.presets.library import built_in
from autodirector.formats.presets.reader import load_preset
from autodirector.model.settings import resolve_settings
from autodirector.model.shots import SIZES, STILL_MOVES

# The install test directs a like story on the other wheel.
pytestmark = [pytest.mark.wheel("5.2"), pytest.mark.slow]


@pytest.fixture(scope="module")
def films():
    bpy.ops.wm.read_homefile(use_empty=True)
    build_scripted_demo(bpy.context.scene)
    world = scene_model_of(bpy.context.scene)  # read once, for all the films

    def direct(preset="default", **values):
        style = load_preset(preset)
        settings = resolve_settings((style.source, style.settings), ("Test", values))
        return finish(direct_offline(world, style, settings))

    found = {name: direct(name) for name in built_in()}
    found["seed"] = direct(seed=2)
    found["wide"] = direct(closeness=0, movement=0, pace=1)
    found["close"] = direct(closeness=1, movement=1, pace=0.2)
    return found


def events(film, kind):
    return [event for event in film.events if event.kind == kind]


def shot_at(film, frame):
    return next(shot for shot in film.shots if shot.start <= frame <= shot.end)


def average(film, measure):
    lengths = [shot.end - shot.start + 1 for shot in film.shots]
    return np.average([measure(shot) for shot in film.shots], weights=lengths)


def closeness(film):
    return average(film, lambda shot: SIZES.index(shot.size))


def movement(film):
    return average(film, lambda shot: shot.move not in STILL_MOVES)


def test_the_story_is_recognised_from_motion(films):
    film = films["default"]
    assert events(film, "meet")[0].objects == ("Anna", "Ben")
    assert [e.objects for e in events(film, "strike") if e.objects[1:]] == [("Carl", "Ben")]
    assert [e.objects for e in events(film, "fall")] == [("Ben",)]
    assert [e.objects for e in events(film, "follow")] == [("Anna", "Carl")]
    speakers = [e.objects[0] for e in events(film, "gesture") if e.end - e.start > 48]
    assert speakers == ["Anna", "Ben", "Anna", "Ben", "Carl"]
    assert {e.objects[0] for e in events(film, "start")} >= {"Anna", "Carl"}
    assert events(film, "stop") and events(film, "turn") and events(film, "face")
    assert not events(film, "collision") and not events(film, "overtake")


def test_the_edit_follows_the_speaker(films):
    film = films["default"]
    for turn in events(film, "gesture"):
        if turn.end - turn.start > 48:
            assert turn.objects[0] in shot_at(film, turn.frame).subjects


def test_shot_reverse_shot_gives_way_when_a_third_joins(films):
    film = films["default"]
    joins = events(film, "meet")[-1].frame
    assert "shot_reverse_shot" in {shot.idiom for shot in film.shots if shot.end < joins}
    after = {shot.idiom for shot in film.shots if shot.start > joins}
    assert "shot_reverse_shot" not in after
    assert {"group", "chase"} <= after


def test_every_film_shows_the_blow_in_one_shot(films):
    for name, film in films.items():
        (blow,) = (e for e in events(film, "strike") if e.objects[1:])
        shot = shot_at(film, blow.frame)
        assert "Carl" in shot.subjects, name
        assert "Carl strikes Ben" in shot.reason, name
        assert shot.start <= blow.frame - 6 and blow.frame + 6 <= shot.end, name


def test_shots_cover_the_range_within_their_limits(films):
    for name, film in films.items():
        assert not film.warnings, name
        assert (film.shots[0].start, film.shots[-1].end) == (1, 792)
        assert all(a.end + 1 == b.start for a, b in pairwise(film.shots))
        for shot in film.shots:
            seconds = (shot.end - shot.start + 1) / 24
            assert film.settings["min_shot_s"] <= seconds <= film.settings["max_shot_s"]


def test_the_presets_give_different_films(films):
    def look(film):
        lens = average(film, lambda shot: np.log2(shot.lens_mm))
        height = average(film, lambda shot: ("low", "eye", "raised", "high").index(shot.angle))
        return np.array(
            [np.log2(len(film.shots)), closeness(film) / 2, movement(film), lens, height]
        )

    for one, other in combinations(built_in(), 2):
        assert np.abs(look(films[one]) - look(films[other])).max() > 0.3, (one, other)


def test_the_sliders_do_what_they_say(films):
    wide, middle, close = (films[name] for name in ("wide", "default", "close"))
    assert closeness(wide) + 0.7 < closeness(middle) < closeness(close) - 0.7
    assert movement(wide) == 0 < movement(middle) < movement(close)
    assert len(wide.shots) > len(middle.shots) > len(close.shots)


def test_another_seed_gives_another_film(films):
    assert films["seed"].shots != films["default"].shots
