"""The extension's zip and the wheel hold what they should, and agree."""

import subprocess
import sys
import tomllib
import zipfile

import bpy
import pytest
import real_blender
import sets
from real_blender import CHECKOUT, EXTENSION

from autodirector import __version__, api

PRESETS = {f"presets/{path.name}" for path in (CHECKOUT / "presets").glob("*.toml")}
MODULES = {
    path.relative_to(CHECKOUT / "autodirector").as_posix()
    for path in (CHECKOUT / "autodirector").rglob("*.py")
}


def test_the_manifest_the_project_and_the_package_agree():
    manifest = tomllib.loads((CHECKOUT / "blender_manifest.toml").read_text())
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert manifest["version"] == project["version"] == __version__
    assert manifest["id"] == project["name"]
    assert manifest["license"] == [f"SPDX:{project['license']}"]
    for wheel in manifest["wheels"]:
        name, version, *_ = wheel.rpartition("/")[2].split("-")
        assert f"{name}>={version}" in project["dependencies"]
        assert f"{name}=={version}" in project["optional-dependencies"]["dev"]


def test_the_zip_holds_the_code_and_the_presets_and_no_litter():
    archive = real_blender.extension_zip()
    assert archive.name == f"autodirector-{__version__}.zip"
    with zipfile.ZipFile(archive) as opened:
        names = set(opened.namelist())
    assert "presets/default.toml" in PRESETS
    assert names >= {"blender_manifest.toml", "LICENSE", *MODULES, *PRESETS}
    assert [name for name in names if name.startswith("wheels/tomlkit-")]
    assert not [name for name in names if "__pycache__" in name or name.startswith("tests")]


@pytest.mark.once
def test_the_real_blender_validates_installs_and_enables_the_zip(tmp_path):
    blender = real_blender.find(tmp_path)
    blender.run("-c", "extension", "validate", real_blender.extension_zip())
    blender.install_extension()
    blender.python(f"""
        import addon_utils, importlib, pkgutil
        assert addon_utils.check("{EXTENSION}") == (True, True)
        package = importlib.import_module("{EXTENSION}")
        for module in pkgutil.walk_packages(package.__path__, "{EXTENSION}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    """)


@pytest.mark.once
def test_the_installed_command_makes_and_removes_scenes(tmp_path):
    """Under -c, with the file opened by Blender and by the command."""
    blender = real_blender.find(tmp_path)
    blender.install_extension()
    render = sets.conversation(2).render
    render.resolution_x, render.resolution_y = 64, 36
    talk = sets.save(tmp_path / "talk.blend")
    film, both, cleared = (tmp_path / f"{name}.blend" for name in ("film", "both", "cleared"))
    blender.run(talk, "-c", "autodirector", "direct", "--out", film)
    blender.run("-c", "autodirector", "reframe", film, "--out", both)
    blender.run(both, "-c", "autodirector", "preview", "--sheet", tmp_path / "sheet.png")
    blender.run(both, "-c", "autodirector", "clear", "--out", cleared)
    assert (tmp_path / "sheet.png").read_bytes().startswith(b"\x89PNG")
    assert api.shots(sets.reopen(both)) and len(bpy.data.scenes) == 2
    assert not api.stored_film(sets.reopen(cleared)) and len(bpy.data.scenes) == 1


@pytest.mark.once
def test_the_wheel_holds_the_presets_and_the_command(tmp_path):
    # By way of the source archive, which proves that one whole too.
    build = [sys.executable, "-m", "hatchling", "build", "--directory", tmp_path, "--target"]
    subprocess.run([*build, "sdist"], cwd=CHECKOUT, check=True)
    subprocess.run(["tar", "xf", *tmp_path.glob("*.tar.gz")], cwd=tmp_path, check=True)
    subprocess.run([*build, "wheel"], cwd=tmp_path / f"autodirector-{__version__}", check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as opened:
        assert set(opened.namelist()) >= {f"autodirector/{name}" for name in MODULES | PRESETS}
        about = f"autodirector-{__version__}.dist-info"
        assert b"autodirector = autodirector.cli:main" in opened.read(f"{about}/entry_points.txt")
        assert b"Requires-Dist: bpy" in opened.read(f"{about}/METADATA")
        assert b"Requires-Dist: tomlkit>=" in opened.read(f"{about}/METADATA")
