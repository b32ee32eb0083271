"""Real rigs and sets, filmed with no hints and measured by the outside judge."""

import json
import math
import tempfile
from functools import cache
from pathlib import Path

import pytest
import reference
import sets

from autodirector import cli

pytestmark = pytest.mark.slow(seconds=200)

FILMS = [
    pytest.param(name, seed, marks=pytest.mark.wheel(wheel))
    for name in ("dialogue", "alley", "chase", "gym", "stunt", "match")
    for seed, wheel in ((1, "4.5"), (2, "5.2"), (3, "5.2"))
]


def command(*arguments):
    assert cli.run([*map(str, arguments)]) == 0


@pytest.mark.parametrize(("name", "seed"), FILMS)
def test_the_judge_passes_the_default_preset(name, seed, tmp_path):
    scene, film, report = reference.scene(name), tmp_path / "film.blend", tmp_path / "film.json"
    command("direct", scene, "--out", film, "--report", report, "--seed", seed)
    verdict = reference.run("judge_film.py", film, report, scene.with_suffix(".truth.json"))
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr
    if seed == 1:
        command("check", film)  # which exits with 1 on a false alarm
    told = json.loads(report.read_text())
    assert sorted(told["actors"]) == sorted(reference.truth(name)["actors"])


@cache
def analysis(name):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command("analyse", reference.scene(name), "--report", report)
        return json.loads(report.read_text())["events"]


@pytest.mark.parametrize("name", ["dialogue", "gym", "chase", "stunt"])
def test_analyse_names_the_moments_within_half_a_second(name):
    for moment in reference.truth(name)["moments"]:
        assert any(
            (event["kind"], event["source"]) == (moment["kind"], "observed")
            and abs(event["frame"] - moment["frame"]) <= 12
            and event["objects"] == moment["objects"]
            for event in analysis(name)
        ), moment


def test_the_impact_in_the_stunt_is_predicted_a_second_ahead():
    _, impact = reference.truth("stunt")["moments"]
    ball = impact["objects"][0]
    (told,) = (
        e for e in analysis("stunt") if e["source"] == "predicted" and e["objects"][0] == ball
    )
    scene = sets.reopen(reference.scene("stunt"))
    for frame in range(1, impact["frame"] + 1):
        scene.frame_set(frame)
    assert told["kind"] == "collision"
    assert impact["frame"] - told["foreseen"] >= scene.render.fps
    assert abs(told["frame"] - impact["frame"]) <= 2
    assert math.dist(told["place"], scene.objects[ball].matrix_world.translation) < 0.5


def test_the_passes_and_the_goal_of_the_match_are_found():
    events = analysis("match")
    for moment in reference.truth("match")["moments"]:
        kind = "enter" if moment["kind"] == "goal" else moment["kind"]
        assert any(
            event["kind"] == kind
            and abs(event["frame"] - moment["frame"]) <= 12
            and event["objects"][:2] == moment["objects"]
            for event in events
        ), moment
    assert not [event for event in events if event["source"] == "recognised"]


def test_the_alley_is_a_stalking_then_a_flight_and_a_pursuit():
    told = sorted(
        (e for e in analysis("alley") if e["source"] == "recognised"), key=lambda e: e["start"]
    )
    assert [event["kind"] for event in told] == ["stalking", "flight", "pursuit"]
