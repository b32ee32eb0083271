"""A wheel and a git URL install the same files outside the checkout, which run the demo there."""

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


def install(source, folder):
    """The new environment's programs, and the package's files with their contents."""
    folder.mkdir()
    programs = new_environment(folder / "environment")
    python = programs / "python"
    run(python, "-m", "pip", "install", source(folder), cwd=folder)
    where = "import autodirector, embreex, tomlkit; print(autodirector.__file__)"
    package = Path(run(python, "-c", where, cwd=folder).stdout.strip()).parent
    assert package.is_relative_to(folder)
    assert __version__ in run(programs / "autodirector", "--version", cwd=folder).stdout
    files = (path for path in package.rglob("*.*") if path.suffix != ".pyc")
    return programs, {path.relative_to(package): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("install") / "wheel")


def test_a_git_url_installs_what_the_wheel_does(installed, tmp_path):
    files = install(git_url, tmp_path / "git")[1]
    assert len(files) > 100
    if not run("git", "status", "--porcelain", "autodirector", "presets", cwd=CHECKOUT).stdout:
        assert files == installed[1]  # the wheel has any changes that are not committed


@pytest.mark.wheel("5.2")
def test_the_installed_command_runs_the_demo(installed, tmp_path):
    programs, out = installed[0], tmp_path / "my demo"
    # With no graphics card, a playblast of the whole film takes minutes.
    flags = ["--set", f"highlights_s={HIGHLIGHTS_S}"]
    done = run(programs / "autodirector", "demo", "--out", out.name, *flags, cwd=tmp_path)
    assert "warning" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert {path.name for path in out.iterdir()} == {
        "film.blend",
        "report.json",
        "sheet.png",
        "film.mp4",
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
    frames = bpy.data.movieclips.load(str(out / "film.mp4")).frame_duration
    assert frames == pytest.approx(HIGHLIGHTS_S * scene.render.fps, rel=0.1)
