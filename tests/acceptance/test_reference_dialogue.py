"""Conversations with real timing, and the rhythm of the reference films."""

import json

import numpy as np
import pytest
import reference

from autodirector import cli

pytestmark = [pytest.mark.slow(seconds=100), pytest.mark.wheel("5.2")]


def direct(name, folder, *more):
    film, report = folder / f"{name}.blend", folder / f"{name}.json"
    line = ["direct", reference.scene(name), "--out", film, "--report", report, *more]
    assert cli.run([*map(str, line)]) == 0
    return film, json.loads(report.read_text())["shots"]


@pytest.mark.parametrize("name", ["two_hander", "round_table", "animatic", "subtitled"])
def test_the_judge_passes_the_default_preset(name, tmp_path):
    scene = reference.scene(name)
    subtitles = ["--subtitles", scene.with_suffix(".srt")] * (name == "subtitled")
    film, _ = direct(name, tmp_path, *subtitles)
    verdict = reference.run("judge_dialogue.py", film, scene.with_suffix(".truth.json"))
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr


def test_shot_lengths_vary_and_come_in_runs(tmp_path):
    names = ("dialogue", "alley", "gym", "chase", "epic")
    films = [direct(name, tmp_path)[1] for name in names]
    logs = [np.log([shot["end"] + 1 - shot["start"] for shot in shots]) for shots in films]
    assert np.mean([each.std() for each in logs]) >= 0.47
    assert np.corrcoef(logs[-1][1:], logs[-1][:-1])[0, 1] >= 0.15
