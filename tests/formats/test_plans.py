"""Plans as TOML, JSON, FireBolt's XML and Python, and all that can be wrong with one."""

import json
import tomllib

import bpy
import jsonschema
import numpy as np
import pytest
import sets
from cues import Stand, Walk
from plans import FIREBOLT_XML, at, plan
from real_blender import CHECKOUT

from autodirector import api
from autodirector.formats.plans.fields import plan_schema

TWIN = """
kind = "plan"
version = 1

[[shot]]
start = 0

[[shot.fragment]]
duration = 1
framings = [{ actor = "Anna", size = "full" }]
angle = "high"
angle_on = "Anna"
direction = "right"
direction_of = "Anna"
lens_mm = 35
fstop = 5.6
focus = "Anna"
dolly.with = "Anna"

[[shot.fragment]]
duration = 1
crane.to = 1.5
focus.to = "Zoë"

[[shot]]
start = 1.5
duration = 1.5
anchor = [8.4, -6.3]
height = 2
heading = 240
lens_mm = 27
handheld = 0.25
pan.to = 210
tilt.to = -10
dolly.to = [7, -5, 0]
"""


def street():
    scene = sets.fresh(3)
    sets.person("Anna", [Walk([(9, 0)])], (-2, 0), (9, 0))
    sets.person("Zoë", [Stand(3)], (3, 6))
    return scene


def test_firebolts_xml_gives_the_same_cameras_as_its_toml_twin(tmp_path):
    (xml := tmp_path / "plan.xml").write_text(FIREBOLT_XML, encoding="utf-16")
    films, played = [], []
    for source in (xml, TWIN):
        scene = street()
        films.append(film := api.direct(scene, plan=source))
        rows = []
        for shot in (*film.shots, *film.replays):
            camera = scene.objects[shot.camera]
            for frame in range(shot.start, shot.end + 1):
                at(frame)
                rows.append(
                    [
                        *np.ravel(camera.matrix_world),
                        camera.data.lens,
                        camera.data.dof.focus_distance,
                    ]
                )
        played.append(rows)
    assert played[0] == played[1]
    assert films[0].screen == films[1].screen
    assert [(s.story_start, s.story_end) for s in films[0].screen][::2] == [(1, 48), (37, 72)]
    # FireBolt's 330 degrees is a little west of its +Z, which is Blender's +Y.
    matrix = np.array(played[0][-1][:16]).reshape(4, 4)
    assert matrix[:3, 3] == pytest.approx((7, -5, 2), abs=0.02)
    assert -matrix[:3, 2] == pytest.approx((-0.492, 0.853, -0.174), abs=0.02)


def test_every_form_reads_as_the_same_plan(tmp_path):
    read = api.read_plan(TWIN)
    assert read.shots[0].fragments[1].movements == (
        api.Movement("crane", "to", 1.5),
        api.Movement("focus", "to", "Zoë"),
    )
    api.write_plan(read, tmp_path / "plan.json")
    api.write_plan(read, tmp_path / "plan.toml")
    windows = TWIN.replace('"high"', '"High"').replace("\n", "\r\n")
    (tmp_path / "windows.toml").write_text(windows, encoding="utf-8-sig", newline="")
    (text := bpy.data.texts.new("plan")).from_string(TWIN)
    for source in (
        *tmp_path.iterdir(),
        text,
        read,
        tomllib.loads(TWIN),
        FIREBOLT_XML,
        api.plan_text(read),
    ):
        assert api.read_plan(source) == read, source


def test_names_stay_text_when_a_plan_is_written():
    name = 'O\'Neil "the \\ 2nd"\n# \x7f 😀'
    written = api.Plan([api.PlannedShot([api.Fragment(2, subjects=(name,))], note=name)])
    (shot,) = api.read_plan(api.plan_text(written)).shots
    assert (shot.note, shot.fragments[0].subjects) == (name, (name,))


def test_the_published_schema():
    schema = json.loads((CHECKOUT / "schemas/plan.schema.json").read_text())
    assert schema == plan_schema(), "Run scripts/json_schemas"
    jsonschema.Draft202012Validator.check_schema(schema)
    for text in (TWIN, *(path.read_text() for path in CHECKOUT.glob("examples/*.plan.toml"))):
        jsonschema.validate(tomllib.loads(text), schema)
    for wrong in (
        {"size": "huge"},
        {"sise": "full"},
        {"pan": {"to": 3, "with": "Anna"}},
        {"pan": 3},
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(plan(wrong), schema)
        with pytest.raises(api.UserError):
            api.read_plan(plan(wrong))


BAD = """kind = "plan"
version = 1
[[shot]]
duration = 1
subjects = ["Ana"]
size = "closee"
[[shot]]
start = 2
end = 1
framings = [{ actor = "Anna", size = "full" }, { actor = "Anna", size = "long" }]
[[shot]]
start = "hti.contact"
duration = 1
lens = 35
[[shot]]
frames = [500, 600]
dolly = [1, 2]
[[shot]]
subjects = "Anna"
move = "pan"
pan.with = "Floor2"
"""


def test_all_faults_are_named_at_once_and_nothing_is_built(tmp_path):
    (path := tmp_path / "bad.toml").write_text(BAD)
    scene = street()
    scene.timeline_markers.new("hit.contact", frame=5)
    before = api.direct(scene), set(bpy.data.objects)
    with pytest.raises(api.UserError) as raised:
        api.direct(scene, plan=path)
    faults = [line.removeprefix(str(path)) for line in str(raised.value).splitlines()]
    expected = [
        (5, "'Ana'", "Did you mean 'Anna'?"),
        (6, "'closee'", "Did you mean 'close'?"),
        (9, "ends at frame 25", "before it starts at frame 49"),
        (10, "'Anna' is framed twice", ""),
        (12, "'hti.contact'", "Did you mean 'hit.contact'?"),
        (14, "unknown key 'lens'", "Did you mean 'lens_mm'?"),
        (15, "outside the scene's frames, 1 to 72", ""),
        (17, "dolly.to or dolly.with", ""),
        (18, "needs an 'end'", ""),
        (21, "'move' and 'pan' cannot go together", ""),
        (21, "'Floor2'", "Did you mean 'Floor'?"),
    ]
    for fault, (line, cause, hint) in zip(faults, expected, strict=True):
        assert fault.startswith(f":{line}: ") and cause in fault and hint in fault
    assert (api.stored_film(scene), set(bpy.data.objects)) == before


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"Full"', '"Ful"', ":8: 'framingType' cannot be 'Ful'. Did you mean 'Full'?"),
        ('lens="27"', 'lense="27"', ":23: <shotFragment> has no 'lense'. Did you mean 'lens'?"),
        ("<angle ", "<angel ", ":9: <angel> cannot be in <shotFragment>. Did you mean 'angle'?"),
        ('duration="1500" ', "", ":23: <shotFragment> needs its 'duration'."),
        ('lens="35mm"', 'lens="0"', ":7: 'lens_mm' must be a number from 4"),
        ("</blocks>", "", "not valid XML"),
        ("<cameraPlan ", '<!DOCTYPE a [<!ENTITY b "c">]><cameraPlan ', "has no DOCTYPE"),
        ("cameraPlan", "story", "not FireBolt's <cameraPlan>"),
    ],
)
def test_faults_in_xml(old, new, said):
    with pytest.raises(api.UserError) as raised:
        api.read_plan(FIREBOLT_XML.replace(old, new))
    assert said in str(raised.value)


def test_other_refusals():
    scene = street()
    sets.add("Nothing")
    for source, settings, said in (
        (plan() | {"version": 2}, {}, "version 2"),
        ("missing.toml", {}, "missing.toml: cannot be read"),
        (
            plan({"duration": 1, "subjects": "Nothing"}),
            {},
            "'Nothing' is not one actor that renders",
        ),
        (plan({"duration": 1}), {"live": True}, "live"),
    ):
        with pytest.raises(api.UserError, match=said):
            api.direct(scene, plan=source, **settings)
    with pytest.raises(api.UserError, match="Direct it first"):
        api.stored_plan(scene)


def test_blanks_and_dashes_are_read_as_meant():
    written = plan({"name": "", "note": None, "start": "hit \N{EN DASH} 1", "duration": 1})
    jsonschema.validate(written, plan_schema())
    (shot,) = api.read_plan(written).shots
    assert (shot.name, shot.note, shot.start) == ("", "", "hit - 1")
