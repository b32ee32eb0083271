"""A full or read-only disk is named as such, and all that was on it stays as it was."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import bpy
import numpy as np
import pytest
import sets
from motions import library_of, take
from real_blender import CHECKOUT, unavailable

from autodirector import api
from autodirector.animation.motion_graph import cache
from autodirector.core.progress import finish
from autodirector.formats import truncated_files


def test_every_command_call_and_operator_on_a_full_and_a_read_only_disk(tmp_path):
    private = ["unshare", "--mount", "--map-root-user"][: 2 if os.geteuid() == 0 else 3]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        unavailable("It needs a mount namespace of its own: Linux, with unshare.")
    line = [*private, sys.executable, CHECKOUT / "tests/support/small_disk.py", tmp_path]
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "result.json").read_text())
    assert not result["faults"], "\n".join(result["faults"])
    assert len(result["tried"]) > 30


@pytest.mark.parametrize("ending", [".png", ".mp4", ".usda", ".usdc"])
def test_a_file_that_is_cut_short_anywhere_is_known(ending, tmp_path):
    scene, path = sets.fresh(0.1), tmp_path / f"whole{ending}"
    scene.render.resolution_x = scene.render.resolution_y = 16
    sets.own_camera("Camera", 1)
    if ending.startswith(".usd"):
        bpy.ops.wm.usd_export(filepath=str(path))
    else:
        api.preview(scene, **{"sheet" if ending == ".png" else "video": path})
    is_whole, whole = getattr(truncated_files, f"is_complete_{ending[1:4]}"), path.read_bytes()
    assert is_whole(path)
    content = len(whole.rstrip(b"\n") if ending == ".usda" else whole)
    for size in sorted({*range(0, content, content // 200), *range(content - 40, content)})[::-1]:
        os.truncate(path, size)
        assert not is_whole(path), size


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (str(self.marker),)


def test_a_damaged_cache_is_never_believed_and_never_unpickled(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALL", 0)
    library = library_of(take("a", frames=40), take("b", frames=40, first=3))
    found = finish(cache.cached_transitions(library, tmp_path))
    (file,) = tmp_path.iterdir()
    whole, trap = file.read_bytes(), Trap(tmp_path / "ran")
    np.savez(file, **dict.fromkeys(vars(found), np.array([trap], object)))
    spoiled = [file.read_bytes(), pickle.dumps(trap)]
    for at in range(0, len(whole), len(whole) // 25):
        spoiled += [whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]]
    for content in spoiled:
        file.write_bytes(content)
        again = finish(cache.cached_transitions(library, tmp_path))
        np.testing.assert_equal(vars(again), vars(found))
    assert len(found) and not trap.marker.exists()
