"""The extension's zip and the wheel hold what they should, and agree."""

import runpy
import subprocess
import sys
import tomllib
import zipfile

import bpy
import pytest
import real_blender
import sets
from packaging.requirements import Requirement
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
        assert any(each.startswith(f"{name}>={version}") for each in project["dependencies"])
        pins = project["optional-dependencies"]["dev"]
        assert f"{name}=={version}" in [pin.partition(";")[0] for pin in pins]
    pinned = runpy.run_path(str(CHECKOUT / "scripts/build_extension"))["SHA256"]
    assert {f"./wheels/{name}" for name in pinned} == set(manifest["wheels"])


@pytest.mark.parametrize(
    ("system", "machine", "version", "wanted"),
    [
        ("linux", "x86_64", "#1 SMP", 1),
        ("linux", "aarch64", "#1 SMP", 0),
        ("win32", "AMD64", "10.0.22631", 1),
        ("win32", "ARM64", "10.0.22631", 0),
        ("darwin", "arm64", "Darwin Kernel Version 22.1.0: Sun Oct  9", 1),
        ("darwin", "x86_64", "Darwin Kernel Version 24.3.0: Thu Jan  2", 1),
        ("darwin", "x86_64", "Darwin Kernel Version 21.6.0: Mon Aug 22", 0),
    ],
)
def test_pip_asks_for_embree_only_where_it_has_a_wheel(system, machine, version, wanted):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    embrees = [r for r in map(Requirement, project["dependencies"]) if r.name == "embreex"]
    where = {"sys_platform": system, "platform_machine": machine, "platform_version": version}
    assert sum(each.marker.evaluate(where) for each in embrees) == wanted


@pytest.mark.once
def test_each_platform_has_a_zip_with_its_own_wheels(tmp_path):
    command = [sys.executable, CHECKOUT / "scripts/build_extension", tmp_path, "--platform", "all"]
    printed = subprocess.check_output(command, text=True).splitlines()
    tags = {"linux_x64": "manylinux_2_28_x86_64", "windows_x64": "win_amd64"}
    tags |= {"macos_arm64": "macosx_13_0_arm64", "macos_x64": "macosx_13_0_x86_64"}
    tags |= {"linux_arm64": None, "windows_arm64": None}
    assert len(printed) == len(tags)
    for platform, tag in tags.items():
        with zipfile.ZipFile(tmp_path / f"autodirector-{__version__}-{platform}.zip") as opened:
            wheels = sorted(name for name in opened.namelist() if name.endswith(".whl"))
        assert wheels.pop().startswith("wheels/tomlkit-")
        assert [name.split("-")[2] for name in wheels] == (["cp311", "cp313"] if tag else [])
        assert all(name.endswith(f"{tag}.whl") for name in wheels)


def test_the_zip_holds_the_code_and_the_presets_and_no_litter():
    archive = real_blender.extension_zip()
    assert archive.name.startswith(f"autodirector-{__version__}-")
    with zipfile.ZipFile(archive) as opened:
        names = set(opened.namelist())
    assert "presets/default.toml" in PRESETS
    assert names >= {
        "blender_manifest.toml",
        "LICENSE",
        "licenses/Apache-2.0.txt",
        *MODULES,
        *PRESETS,
    }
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

        import numpy as np
        from {EXTENSION}.blender.read import ray_caster
        from {EXTENSION}.model.geometry import TriangleMesh
        del ray_caster.BVHTree  # so only Embree can answer
        placed = [("Roof", TriangleMesh(np.eye(3), np.array([(0, 1, 2)])), np.eye(4))]
        ends = np.array([(1, 1, 1), (0.1, 0.1, 0.1), (-1, 0, 0)])
        hits = ray_caster.BVHRayCaster(placed).cast(np.zeros((3, 3)), ends)
        assert np.allclose(hits.distances, [3**-0.5, np.inf, np.inf]), hits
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
    blender.run(film, "-c", "autodirector", "preview", "--lit", "--sheet", tmp_path / "lit.png")
    blender.run(both, "-c", "autodirector", "clear", "--out", cleared)
    for name in ("sheet.png", "lit.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")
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
