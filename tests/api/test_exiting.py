"""A script that leaves a reading kept still ends by itself."""

import subprocess
import sys

import pytest
import sets
from real_blender import CHECKOUT

SCRIPT = """
import sys, bpy
from autodirector import api
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
api.analyse()
"""


@pytest.mark.wheel("4.5")
def test_a_script_on_the_bpy_module_exits(tmp_path):
    sets.fresh(1)
    sets.travel(sets.box("Crate", (0, 0, 1), (1, 1, 1)), (4, 0, 1))
    command = [sys.executable, "-c", SCRIPT, sets.save(tmp_path / "crate.blend")]
    assert subprocess.run(command, cwd=CHECKOUT, timeout=120).returncode == 0
