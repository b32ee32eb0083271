"""A wheel and a git URL each install outside the checkout, and run the demo there."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import bpy
import pytest
import screens
import sets
from measuring import assert_plays
from real_blender import CHECKOUT, unavailable

from autodirector import __version__, api

pytestmark = pytest.mark.slow(seconds=100)
HIGHLIGHTS_S = 2


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT, cwd=folder)
    (built,) = folder.glob("autodirector-*.whl")
    return built


def git_url(folder):
    """Of the last commit."""
    if not (CHECKOUT / ".git").exists():
        unavailable("The checkout is not a git repository.")
    return f"git+{CHECKOUT.as_uri()}"


def new_environment(home):
    """It has only pip, and bpy and numpy, which are linked to spare unpacking them."""
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name.lower().replace(".", "-").split("-")[0] in ("pip", "bpy", "numpy"):
            (packages / entry.name).symlink_to(entry)
    return home / "bin"


@pytest.mark.parametrize(
    ("source", "video"),  # with no graphics card, a playblast of the whole film takes minutes
    [
        pytest.param(wheel, False, marks=pytest.mark.wheel("4.5")),
        pytest.param(git_url, True, marks=pytest.mark.wheel("5.2")),
    ],
)
def test_it_installs_elsewhere_and_runs_the_demo(source, video, tmp_path):
    programs, out = new_environment(tmp_path / "environment"), tmp_path / "my demo"
    python = programs / "python"
    run(python, "-m", "pip", "install", source(tmp_path), cwd=tmp_path)
    where = "import autodirector, tomlkit; print(autodirector.__file__)"
    assert Path(run(python, "-c", where, cwd=tmp_path).stdout.strip()).is_relative_to(tmp_path)
    assert __version__ in run(programs / "autodirector", "--version", cwd=tmp_path).stdout

    flags = ["--set", f"highlights_s={HIGHLIGHTS_S}"] if video else ["--no-video"]
    done = run(programs / "autodirector", "demo", "--out", out.name, *flags, cwd=tmp_path)
    assert "warning" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert {path.name for path in out.iterdir()} == {
        "film.blend",
        "report.json",
        "sheet.png",
        *["film.mp4"] * video,
    }
    report = json.loads((out / "report.json").read_text(encoding="utf-8"))
    assert sorted(report["actors"]) == ["Anna", "Ben", "Carl"] and len(report["shots"]) > 5
    scene = sets.reopen(out / "film.blend")
    film = api.stored_film(scene)
    assert api.stored_recipe(scene)["group"]
    # Only markers and cameras matter from here on, and the crowd is slow to play.
    bpy.data.batch_remove([obj for obj in scene.objects if obj.type != "CAMERA"])
    assert_plays(scene, film)
    assert screens.read(out / "sheet.png").std() > 0.1
    if video:
        frames = bpy.data.movieclips.load(str(out / "film.mp4")).frame_duration
        assert frames == pytest.approx(HIGHLIGHTS_S * scene.render.fps, rel=0.1)
