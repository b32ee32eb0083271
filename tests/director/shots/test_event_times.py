"""A plan's times that name events and lines."""

import pytest
import sets
from cues import Stand
from plans import plan

from autodirector import api
from autodirector.director.shots.plan.event_times import EventTimes
from autodirector.model.shots import Happening

SUBTITLES = """1
00:00:00,500 --> 00:00:01,500
Anna: You lied to me.

2
00:00:02,000 --> 00:00:03,000
Ben: I never said that!
"""
EVENTS = [
    Happening("talk", 10, 30, ("Anna", "R2-D2.001"), "marked", 20, said="Où es-tu?"),
    Happening("talk", 40, 60, ("R2-D2.001", "Anna"), "marked", 50),
    Happening("strike", 66, 74, ("Anna", "R2-D2.001"), "marked", 70, "Anna shoves R2-D2.001"),
    Happening("fall", 72, 90, ("R2-D2.001",), "observed", 85),
    Happening("fall", 100, 110, ("Anna",), "observed", 105),
    Happening("fight", 64, 112, ("Anna", "R2-D2.001"), "recognised", 88),
    Happening("start", 2, 8, ("Anna",), "observed", 5),
    Happening("land", 120, 120, ("Anna",), "predicted", 120),
]
TIMES = EventTimes({"Anna", "R2-D2", "R2-D2.001"}, ["fight"], EVENTS)


@pytest.mark.parametrize(
    ("name", "frame"),
    {
        "strike": 70,
        "Punch": 70,
        "strike.start": 66,
        "Anna shoves R2-D2.001": 70,
        "fall.1": 85,
        "fall 2": 105,
        "fall.last.end": 111,
        "R2-D2.001.fall": 85,
        "anna falls": 105,
        "line.2": 40,
        "line.2.peak": 50,
        "Anna.line.end": 31,
        "'où es tu'": 10,
        "R2-D2.001.fight": 64,
        "Anna.start": 5,
        "Anna.start.end": 9,
        "Anna": None,
        "fell over": None,
    }.items(),
)
def test_each_way_to_name_one(name, frame):
    assert TIMES.frame(name) == frame


@pytest.mark.parametrize(
    ("name", "said"),
    {
        "fall": r"any of 2: fall\.1 \(.*frame 85\), fall\.2 \(.*frame 105\)",
        "line.3": "there are only 2",
        "land": "no such event was found. There are: fall, fight, line, start, strike",
        "R2-D2.001.strike": r"There are: Anna\.strike",
        "'goodbye'": "no line has those words",
    }.items(),
)
def test_a_name_that_fits_none_or_several_says_what_there_is(name, said):
    with pytest.raises(ValueError, match=said):
        TIMES.frame(name)


def test_shots_fall_on_what_was_recognised_and_said(tmp_path):
    scene = sets.fresh(6, start=101)
    for name, x in (("Anna", -0.6), ("Ben", 0.6)):
        sets.person(name, [Stand(6)], (x, 0), (-x, 0))
    ball = sets.box("Ball", (3, 0, 0.2), (0.4, 0.4, 0.4))
    sets.move(ball, lambda t: (3, 0, 0.2 + max(0, 4.9 * (t - 4) * (5 - t))))
    (subtitles := tmp_path / "talk.srt").write_text(SUBTITLES)
    events = api.analyse(scene, subtitles=subtitles).events
    (landing,) = (e.frame for e in events if (e.kind, e.source) == ("land", "observed"))
    assert landing == pytest.approx(101 + 5 * 24, abs=2)
    shots = plan(
        {"start": "'never said' \N{EN DASH} 0.5", "end": "Ben.line.end", "subjects": "Ben"},
        {"duration": 1, "subjects": "Anna"},
        {"start": "land - 1", "end": "land + 0.25", "subjects": "Ball"},
    )
    film = api.direct(scene, plan=shots, subtitles=subtitles, min_shot_s=0.3)
    starts = {shot.subjects[0]: shot.start for shot in film.shots if shot.written}
    assert starts == {"Ben": 137, "Anna": 173, "Ball": landing - 24}

    before = api.stored_film(scene)
    for start, said in (("line", "could be any of 2"), ("lnad - 1", "Did you mean 'land'")):
        with pytest.raises(api.UserError, match=rf"Plan, shot\[0\]\.start: 'start' names .*{said}"):
            api.direct(scene, plan=plan({"start": start, "duration": 1}))
    assert api.stored_film(scene) == before
