"""Real rigs and sets, filmed with no hints and measured by the outside judge."""

import json

import pytest
import reference


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("name", ["dialogue", "alley", "chase"])
def test_the_judge_passes_the_default_preset(name, seed, tmp_path):
    scene, film, report = reference.scene(name), tmp_path / "film.blend", tmp_path / "film.json"
    reference.command("direct", scene, "--out", film, "--report", report, "--seed", seed)
    verdict = reference.run("judge_film.py", film, report, scene.with_suffix(".truth.json"))
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr

    told, truth = json.loads(report.read_text()), reference.truth(name)
    assert sorted(told["actors"]) == sorted(truth["actors"])
    for moment in truth["moments"]:
        found = [e for e in told["events"] if e["kind"] == moment["kind"]]
        assert any(
            abs(e["frame"] - moment["frame"]) <= 12 and e["objects"] == moment["objects"]
            for e in found
        ), moment
