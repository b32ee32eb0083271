"""SRT and WebVTT as people save them."""

import pytest

from autodirector.core.errors import UserError
from autodirector.formats.subtitles import parse_subtitles, read_subtitle_text

TIMES = "00:00:01,000 --> 00:00:03,000"
SRT = f"1\n{TIMES}\nZOË: It\u2019s late\u2026\n\n2\n00:01:04,500 --> 00:01:05,250\nBEN: 42\n"
VTT = """WEBVTT - Act 1
Kind: captions

STYLE
::cue(v[voice="Ben"]) { color: red }

NOTE
BEN: is not in this one. 1 --> 2

opening
00:01.000 --> 00:03.000 line:0 align:start
<v.loud Zoë>It\u2019s <00:02.000><c.red>late</c>&hellip;</v>

NOTE the answer

01:04.500 --> 01:05.250
<v Ben>42
"""


def told(text):
    cues = parse_subtitles(text, "s.srt")
    return [(cue.start_s, cue.end_s, cue.label.title(), cue.words) for cue in cues]


@pytest.mark.parametrize(
    "raw",
    [
        *(SRT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        b"\xfe\xff" + SRT.encode("utf-16-be"),
        *(SRT.replace("\n", end).encode() for end in ("\r\n", "\r", "\r\r\n", " \n", "\n\n")),
        SRT.replace("\n\n", "\n").encode(),
        SRT.replace(",", ".").replace(" --> ", "->").replace("00:0", "0:0").encode(),
        "\n\n".join(reversed(SRT.split("\n\n"))).encode(),
        VTT.encode(),
    ],
    ids=lambda raw: "",
)
def test_every_way_of_saving_gives_the_same_cues(tmp_path, raw):
    (path := tmp_path / "s.srt").write_bytes(raw)
    expected = [(1, 3, "Zoë", "It\u2019s late\u2026"), (64.5, 65.25, "Ben", "42")]
    assert told(read_subtitle_text(path)) == expected


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("Anna: Go\non.", [("Anna", "Go on.")]),
        ("[Anna] Go.", [("Anna", "Go.")]),
        ("(ANNA)\nGo.", [("Anna", "Go.")]),
        ("ANNA (whispering): [sighs] Go.", [("Anna", "Go.")]),
        ("[sighs] ANNA: Go.", [("Anna", "Go.")]),
        ('{\\an8}<font color="#fff"><i>DR. LEE:</i></font> Go.', [("Dr. Lee", "Go.")]),
        (">> ANNA: Go.", [("Anna", "Go.")]),
        ("- ANNA: Go.\n- BEN: No.", [("Anna", "Go."), ("Ben", "No.")]),
        ("-Go. -No.", [("", "Go."), ("", "No.")]),
        ("<v Anna>Go.</v> <v Ben>No.</v>", [("Anna", "Go."), ("Ben", "No.")]),
        ("I told Ben: be here at 10:30.", [("", "I told Ben: be here at 10:30.")]),
        ("At 10:30, 1 < 2.", [("", "At 10:30, 1 < 2.")]),
        ("[door slams]", []),
        ("(ANNA LAUGHS)", []),
        ("ANNA: *coughs*", []),
        ("\u266a La la \u266a", []),
        ("", []),
    ],
)
def test_a_cue_is_split_into_names_and_words(text, turns):
    assert [cue[2:] for cue in told(f"1\n{TIMES}\n{text}\n")] == turns


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "s.srt: has no cues"),
        ("[Script Info]\nDialogue: 0,0:00:01.00,0:00:02.00,,Hello", "s.srt: has no cues"),
        (SRT.replace("01:04,500", "01:o4,500"), "s.srt:6: .* must be two times"),
        (SRT.replace("01:04,500", "01:74,500"), "s.srt:6: .* must be two times"),
        (SRT.replace("500 -->", "500"), "s.srt:6: .* must be two times"),
        (SRT[: SRT.index(" --> 00:01:05")], "s.srt:6: .* must be two times"),
        (SRT.replace("01:05,250", "01:03,250"), "s.srt:6: this cue ends before it starts"),
        (SRT + "\n3\nANNA: Hello.\n", "s.srt:9: cue 3 has no times"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(text, message):
    with pytest.raises(UserError, match=message):
        parse_subtitles(text, "s.srt")
