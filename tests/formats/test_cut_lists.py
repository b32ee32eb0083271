"""An editor's cut list as a plan: EDL, OTIO and CSV, as other programs write them."""

import bpy
import opentimelineio as otio
import pytest
import sets
from hypothesis import given, settings
from hypothesis import strategies as st
from opentimelineio.opentime import RationalTime, TimeRange

from autodirector import api, cli

CUTS = [(1, 48), (49, 120), (121, 240)]  # at 2 s and 5 s, of 10


@pytest.fixture
def scene():
    return sets.fresh(10)


def frames(source):
    return [shot.frames for shot in api.read_plan(source).shots]


def timecode(seconds, rate=24, start="01:00:00:00", drop=False):
    time = otio.opentime.from_timecode(start, rate) + RationalTime(round(seconds * rate), rate)
    return otio.opentime.to_timecode(time, rate, drop)


def edl(*events, head="TITLE: Cut 3\nFCM: NON-DROP FRAME", **counting):
    """Each event is its reel, track and edit, and its two ends in seconds."""
    lines = [head]
    for number, (what, start, end) in enumerate(events, 1):
        source = [
            timecode(t, **counting | {"start": "14:20:00:00"}) for t in (0.5, 0.5 + end - start)
        ]
        record = [timecode(t, **counting) for t in (start, end)]
        lines.append(f"{number:03}  {what}  {' '.join(source + record)}")
    return "\r\n".join(lines) + "\r\n"


THREE = ("AX V C", 0, 2), ("A001C003 AA/V C", 2, 5), ("AX B C", 5, 10)
NTSC_30 = 30000 / 1001


@pytest.mark.parametrize(
    "counting",
    [
        {},
        {"start": "00:00:00:00"},
        {"start": "00:00:00:01"},
        {"start": "10:00:00:00"},
        {"start": "00:17:30:00"},
        {"rate": 25, "head": "* FRAME RATE: 25"},
        {"rate": 60, "head": "TITLE: x\n* 60 fps"},
        {"rate": NTSC_30, "drop": True, "start": "01:00:00;00", "head": "FCM: DROP FRAME"},
        {"rate": NTSC_30, "drop": True, "start": "00:20:58;00"},  # two numbers are dropped in it
    ],
    ids=str,
)
def test_an_edl_starts_anywhere_and_counts_at_any_rate(scene, counting):
    assert frames(edl(*THREE, **counting)) == CUTS


def test_a_rate_is_worked_out_or_asked_for(scene):
    assert frames(edl(("AX V C", 0, 1.9), ("AX V C", 1.9, 10), rate=30)) == [(1, 46), (47, 240)]
    unsure = "Start,End\n00:00:00:00,00:00:01:24\n"
    with pytest.raises(api.UserError, match=r"Plan:2: 00:00:01:24 is no timecode .*FRAME RATE: 25"):
        frames(unsure)
    assert frames("* FRAME RATE: 25\n" + unsure) == [(1, 47)]


def test_dissolves_gaps_black_sound_keys_and_leaders(scene):
    text = edl(
        ("BARS V C", 0, 1),
        ("POP V C", 1, 1.5),
        ("BL V C", 2, 2),
        ("ONE V D 012", 2, 4),
        ("MUSIC AA C", 2.5, 9),
        ("ONE V C", 4, 4),
        ("TWO V D 024", 4, 7),
        ("VOICE A2 C", 5, 6),
        ("THREE V K B", 9, 12),
        ("TITLE V K 000", 10, 11),
        start="00:59:58:00",
    )
    assert frames(text) == [(1, 60), (61, 120), (169, 240)]


def clip(name, seconds, rate=24, **more):
    span = TimeRange(RationalTime(86400, rate), RationalTime(seconds * rate, rate))
    return otio.schema.Clip(name, source_range=span, **more)


def gap(seconds):
    return otio.schema.Gap(duration=RationalTime(seconds * 24, 24))


def timeline(*tracks):
    made = otio.schema.Timeline("Cut", global_start_time=RationalTime(86400, 24))
    made.tracks.extend(otio.schema.Track(children=items, kind=kind) for kind, items in tracks)
    return otio.adapters.write_to_string(made)


def test_otio_shows_the_top_track_of_pictures(scene):
    half, off = RationalTime(6, 24), clip("off", 3)
    off.enabled = False
    title = clip("title", 1, media_reference=otio.schema.GeneratorReference())
    nested = otio.schema.Stack(children=[otio.schema.Track(children=[clip("c", 2), clip("d", 9)])])
    nested.source_range = TimeRange(RationalTime(24, 24), RationalTime(72, 24))
    dissolve = otio.schema.Transition(in_offset=half, out_offset=half)
    text = timeline(
        ("Video", [clip("a.mov", 2, 25), dissolve, clip("b", 4, NTSC_30), gap(1), nested]),
        ("Video", [title, gap(2), clip("insert", 1, 50), off]),
        ("Audio", [gap(0.5), clip("music", 8, 48000)]),
    )
    assert [(shot.name, *shot.frames) for shot in api.read_plan(text).shots] == [
        ("a", 1, 48),
        ("b", 49, 72),
        ("insert", 73, 96),
        ("", 97, 144),
        ("c", 169, 192),
        ("d", 193, 240),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n1,48\n49,120\n121,240\n",
        "Shot;Start Frame;End Frame\n1;0;48\n2;48;120\n3;120;240\n",
        "sep=;\nReel 1;;\n\nIn;Out;Notes\n0,0;2,01;a\n;;\n2,01;5,0;b, c\n5,0;10,00;\nTotal;10;\n",
        "Start (s)\tName\n0\ta\n2\tb\n5\tc\n",
        "Shot,Last Frame\na,48\nb,1.2E+02\nc,240\n",
        "Shot,Out\na,01:00:02:00\nb,01:00:05:00\nc,01:00:10:00\n",
        "start,end\n,48\n,120\n121,\n",
        "Shot,Frames\na,48\nb,72\nc,120\n",
        'START,END\n"1.0","48.0"\n 49 , 120\n121,240\n',
        "start|end\n0:00|0:02\n0:02|00:00:05.000\n0:05|0:10\n",
        "start,end\n0.000,2.000\n2.000,5.000\n5.000,10.000\n",
        'first,last\n"1,001","1,048"\n"1,049","1,120"\n"1,121","1,240"\n',
        "#,Reel,V,C,Dur,Source In,Record In,Record Out\n"
        "1,AX,V1,C,,09:00:00:00,01:00:00:00,01:00:02:00\n"
        "2,AX,A1,C,,09:00:00:00,01:00:01:00,01:00:07:00\n"
        "3,AX,V1,C,,09:00:00:00,01:00:02:00,01:00:05:00\n"
        "4,AX,V1,C,,09:00:00:00,01:00:05:00,01:00:10:00\n",
    ],
)
def test_a_sheet_as_people_keep_it(scene, text):
    assert frames(text) == CUTS


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.edl", edl(*THREE)[:-14], ":5: an event needs four timecodes .* has 3"),
        ("a.edl", edl(*THREE).replace("AA/V C", "AA/V X"), ":4: an event is a number"),
        ("a.edl", edl(*THREE).replace(":10:00", ":04:00"), ":5: the event ends at 01:00:04:00"),
        ("a.edl", edl(*THREE).replace(":10:00", ":70:00"), ":5: .*seconds go up to 59"),
        ("a.edl", edl(("AX A C", 0, 2)), ": has no picture"),
        ("a.edl", " \n", ": is empty"),
        ("a.otio", timeline(("Video", [clip("a", 2)]))[:400], r":\d+: not valid JSON"),
        ("a.otio", timeline(("Video", [otio.schema.Clip("a")])), r":\d+: .*no 'source_range'"),
        ("a.otio", timeline(("Video", [clip("a", -2)])), r":\d+: a 'duration' cannot be below 0"),
        ("a.otio", "<xmeml/>", ":1: is not OpenTimelineIO"),
        ("a.csv", "who,what\nAnna,1\n", ":1: no row has the headings"),
        ("a.csv", "start,end\n1,48\nsoon,96\n", ":3: 'start' must be a frame, .* not 'soon'"),
        ("a.csv", "start,end\n1,48\n96,49\n", ":3: the shot ends before it starts"),
        ("a.csv", "start,end\n0,2\n2,10\n", ":1: its times could be frames or seconds"),
        ("a.csv", 'start,end,note\n1,48,"oh\n49,96,\n', ":2: not valid CSV"),
        ("a.csv", "start,end\n0,0,2,5\n", ":2: has more cells than there are headings"),
    ],
    ids=lambda value: value if len(value) < 50 and "\n" not in value else "",
)
def test_a_broken_list_is_refused_with_its_place_and_cause(scene, tmp_path, name, text, said):
    (path := tmp_path / name).write_text(text, newline="")
    with pytest.raises(api.UserError, match=name + said):
        api.read_plan(path)


SAMPLES = (
    edl(*THREE, ("AX V D 012", 8, 9)) + "M2 AX 012.0 14:20:00:12\n",
    timeline(("Video", [clip("a", 2), gap(1), clip("b", 2)])),
    "start,end,story_start,story_end,speed,replay,size\n1,48,1,48,1,0,CU\n49,96,1,24,0.5,1,\n",
    "In,Duration,fps\n00:00:00:00,2.5,25\n0:03,1:00,25\n",
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data())
def test_no_damage_gives_a_traceback(data):
    text = data.draw(st.sampled_from(SAMPLES))
    for _ in range(data.draw(st.integers(1, 3))):
        at, count = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 4))
        text = text[:at] + data.draw(st.text('0199-.,:;"e \n\0[', max_size=4)) + text[at + count :]
    try:
        shots = api.read_plan(text + "\n").shots
    except api.UserError as fault:
        assert str(fault).startswith("Plan")
    else:
        assert shots and all(first <= last for first, last in (shot.frames for shot in shots))


def test_the_cuts_are_kept_and_the_director_fills_in_the_rest(tmp_path, capsys):
    sets.conversation(8)
    source = sets.save(tmp_path / "talk.blend")
    rows = "Opening,1,40,wide,Anna & Ben,", "Her,41,77,MCU,Anna,Enough", "Odd,130,400,huge,Bne,"
    (path := tmp_path / "cut.csv").write_text("\n".join(("Shot,In,Out,Size,Subject,Notes", *rows)))
    out = tmp_path / "film.blend"
    assert cli.run(["direct", str(source), "--plan", str(path), "--out", str(out)]) == 0
    scene = sets.reopen(out)
    markers = {marker.frame: marker.camera.name for marker in scene.timeline_markers}
    assert [markers.get(frame) for frame in (1, 41, 130)] == ["Opening", "Her", "Odd"]
    assert {frame for frame in markers if not 78 < frame < 130} == {1, 41, 78, 130}
    her = api.shots(scene)[1]
    assert (her.subjects, her.size, her.reason) == (("Anna",), "medium_close", "Enough")
    said = capsys.readouterr().err
    assert all(f"cut.csv:4: {words}" in said for words in ("the list runs past", "'size' cannot"))
    assert "Did you mean 'Ben'" in said


def test_our_own_exports_come_back_with_their_replays(tmp_path):
    scene = sets.conversation(4)
    scene.frame_start = 11
    shots = [
        {"frames": [11, 50], "subjects": "Anna", "over": "Ben"},
        {"frames": [20, 40], "replay": True, "speed": 0.25, "subjects": "Ben", "size": "full"},
        {"frames": [51, 96], "subjects": "Ben", "size": "close", "name": "=Zoë, close"},
    ]
    api.direct(scene, plan={"kind": "plan", "version": 1, "shot": shots})
    was = api.cut_list(scene).cuts
    for ending in ("edl", "otio", "csv"):
        api.export(scene, tmp_path / f"cut.{ending}")
    api.clear(scene)
    for ending in ("edl", "otio", "csv"):
        read = api.read_plan(tmp_path / f"cut.{ending}").shots
        assert [(s.name, s.frames, s.speed, s.replay) for s in read] == [
            (cut.camera, (cut.story_start, cut.story_end), cut.speed, cut.replay) for cut in was
        ]
    assert (read[0].fragments[0].over, read[2].fragments[0].size) == ("Ben", "close")
    text = bpy.data.texts.load(str(tmp_path / "cut.edl"))
    api.direct(scene, plan=text)
    assert [(c.start, c.end, c.story_start) for c in api.cut_list(scene).cuts] == [
        (c.start, c.end, c.story_start) for c in was
    ]


def test_a_cut_that_is_moved_in_our_csv_moves(scene):
    text = "start,end,story_start,story_end,speed\n1,49,1,48,1\n50,240,49,240,1\n"
    assert frames(text) == [(1, 49), (50, 240)]
    with pytest.raises(api.UserError, match=r"Plan:4: .* differ in length"):
        frames(text + "241,260,1,24,0.5\n")
