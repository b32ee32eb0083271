"""The analysis and its views: the command, zones, markers, the panel, the tree and the timeline."""

import json
from xml.etree import ElementTree

import bpy
import pytest
import sets

import autodirector
from autodirector import api, cli
from autodirector.ui.director import events_panel
from autodirector.ui.sidebar_properties import sidebar


@pytest.fixture
def add_on():
    autodirector.register()
    yield
    autodirector.unregister()


def race():
    """The hare passes the tortoise, and is first over the line at x = 15."""
    scene = sets.fresh(8)
    sets.travel(sets.car("Hare", (-35, 0, 0)), (35, 0, 0))
    sets.travel(sets.car("Tortoise <&>", (-20, 3, 0)), (20, 3, 0))
    return scene


@pytest.fixture(scope="module")
def race_film():
    return api.direct(race())


def run_command(*arguments):
    assert cli.run([str(argument) for argument in arguments]) == 0


def entries(film):
    return [(event.words, event.frame) for event in film.events if event.kind == "enter"]


def test_a_finish_line_is_known_by_its_name():
    scene = race()
    sets.sheet("FinishLine", (15, -5, 0.01), (15.2, -5, 0.01), (15.2, 8, 0.01), (15, 8, 0.01))
    sets.travel(sets.add("hand_goal", at=(0, 0, 1)), (0, 1, 1))
    assert entries(api.analyse(scene)) == [
        ("Hare enters FinishLine", pytest.approx(138, abs=1)),
        ("Tortoise <&> enters FinishLine", pytest.approx(169, abs=1)),
    ]


def test_any_object_can_be_made_a_zone(add_on):
    scene = race()
    pit = sets.add("Pit", at=(0, 0, 0))
    pit.scale = (3, 1, 1)
    assert not entries(api.analyse(scene))
    expected = [("Hare enters Pit", pytest.approx(89, abs=1))]
    assert entries(api.analyse(scene, zones="Pit")) == expected
    bpy.context.view_layer.objects.active = pit
    sidebar(scene).role = "zone"
    assert entries(api.analyse(scene)) == expected
    with pytest.raises(api.UserError, match=r"'Pitt'.*Pit"):
        api.analyse(scene, zones="Pitt")


def test_the_command_reports_and_changes_nothing(tmp_path, capsys):
    race()
    blend = sets.save(tmp_path / "race.blend")
    before, report, picture = blend.read_bytes(), tmp_path / "r.json", tmp_path / "t.svg"
    run_command("analyse", blend, "--report", report, "--timeline", picture)
    assert "Hare overtakes Tortoise <&>" in capsys.readouterr().out
    told = json.loads(report.read_text())
    assert (told["actors"], told["shots"]) == (["Hare", "Tortoise <&>"], [])
    assert "overtake" in ElementTree.parse(picture).getroot().itertext()
    assert blend.read_bytes() == before


def test_the_live_flag(tmp_path):
    race().frame_end = 48
    blend = sets.save(tmp_path / "a.blend")
    report, picture = tmp_path / "r.json", tmp_path / "t.svg"
    out = ("--out", tmp_path / "b.blend", "--report", report, "--timeline", picture)
    run_command("direct", blend, "--live", *out)
    assert json.loads(report.read_text())["settings"]["live"] is True
    assert "sh010" in picture.read_text()


def test_each_shot_keeps_its_path_through_the_tree(race_film):
    film = race_film
    (overtake,) = (event for event in film.events if event.kind == "overtake")
    shot = next(shot for shot in film.shots if shot.start <= overtake.frame <= shot.end)
    assert shot.reason == "Hare overtakes Tortoise <&>"
    taken = [line for line in shot.tree if "►" in line]
    assert taken[0].startswith(f"► {shot.subjects[0]}")
    assert taken[1].startswith("  ► overtake (observed)")
    assert taken[2].startswith("    ► Hare (4.0 m, 8.8 m/s)")


def test_the_timeline_has_each_shot_and_each_actors_events(race_film):
    film = race_film
    words = {text.strip() for text in ElementTree.fromstring(api.timeline(film)).itertext()}
    assert words >= {*(shot.camera for shot in film.shots), *film.actors, "overtake"}


def test_event_markers_come_on_request_and_go_with_the_edit():
    scene = race()
    scene.timeline_markers.new("◆ my own note", frame=5)

    def notes():
        return sorted((m.name, m.frame) for m in scene.timeline_markers if not m.camera)

    mine, film = notes(), api.direct(scene)
    assert notes() == mine
    for _ in range(2):
        again = api.direct(scene, event_markers=True)
    (overtake,) = (event for event in film.events if event.kind == "overtake")
    assert notes().count(("◆ Hare overtakes Tortoise <&>", overtake.frame)) == 1
    assert (again.events, again.shots) == (film.events, film.shots)
    api.clear(scene)
    assert notes() == mine


def test_the_panel_analyses_jumps_draws_and_saves(add_on, tmp_path):
    scene = sets.fresh(5)
    _, flight = sets.thrown("Ball", (0, 0, 0.2), (5, 0, 10))
    assert not bpy.ops.autodirector.save_timeline.poll()
    before = set(scene.keys()), set(bpy.data.objects)
    assert bpy.ops.autodirector.analyse() == {"FINISHED"}
    assert (set(scene.keys()), set(bpy.data.objects)) == before

    film = events_panel.shown_film(bpy.context)
    (landing,) = (event for event in film.events if event.source == "predicted")
    bpy.ops.autodirector.go_to_event(frame=landing.cue)
    assert scene.frame_current == landing.foreseen
    assert not events_panel.predicted_lines(film, landing.cue - 1)
    ((segments, probability),) = events_panel.predicted_lines(film, landing.cue)
    assert segments[-1].mean(axis=0) == pytest.approx((5 * flight, 0, 0.2), abs=0.1)
    assert probability == landing.probability

    bpy.ops.autodirector.direct()
    assert events_panel.shown_film(bpy.context).shots
    bpy.ops.autodirector.save_timeline(filepath=str(tmp_path / "film"))
    assert "sh010" in (tmp_path / "film.svg").read_text()
