"""A kill at any moment leaves whole files, and litter only until the next run."""

import os
import signal
import subprocess
import sys
import time

import odd_scenes
import pytest
import sets
from real_blender import CHECKOUT

from autodirector import cli
from autodirector.core import temp_files
from autodirector.core.atomic_write import atomic_outputs, write_text

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs fork and SIGKILL.")

# Kills a writer of two files on each line of ours, as it gets there first and last.
AT_EVERY_LINE = """
import os, signal, sys
from pathlib import Path
from autodirector.core.atomic_write import atomic_outputs
from autodirector.core.atomic_write import write_text

number, folder = int(sys.argv[1]), Path(sys.argv[2])
old, new = folder / "old.txt", folder / "deep" / "new.txt"

def write():
    with atomic_outputs(None, old, new) as drafts:
        for draft in drafts.values():
            write_text(draft, "half")
            write_text(draft, "whole")

def trace(frame, event, _):
    if "autodirector" not in frame.f_code.co_filename:
        return None
    if event == "line":
        lines.append((frame.f_code.co_filename, frame.f_lineno))
        if len(lines) == last:
            os.kill(os.getpid(), number)
    return trace

def names():
    return {path.name for path in folder.rglob("*") if path.is_file()}

lines, last = [], None
old.write_text("old")
sys.settrace(trace)
write()
sys.settrace(None)
numbered = [(line, at) for at, line in enumerate(lines, 1)]
moments = sorted({*dict(numbered).values(), *dict(numbered[::-1]).values()})
for last in moments:
    new.unlink(), new.parent.rmdir()
    old.write_text("old")
    if not (child := os.fork()):
        lines = []
        sys.settrace(trace)
        write()
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == -number, (last, status)
    state = old.read_text(), new.exists() and new.read_text()
    litter = names() - {old.name, new.name}
    if number == signal.SIGKILL:  # which alone can come between two renames
        assert state in (("old", False), ("whole", False), ("whole", "whole")), (last, state)
        assert all(n.startswith(".") and n.endswith((".part", ".lock")) for n in litter), litter
    else:
        assert state in (("old", False), ("whole", "whole")) and not litter, (last, state, litter)
    write()
    assert names() == {old.name, new.name}, last
print(len(moments))
"""
# Runs a command, and signals itself from one of Blender's handlers.
FROM_A_HANDLER = """
import os, sys, bpy
from autodirector import cli
number, handler, *line = sys.argv[1:]
kill = bpy.app.handlers.persistent(lambda *_: os.kill(os.getpid(), int(number)))
getattr(bpy.app.handlers, handler).append(kill)
os._exit(cli.run(line))
"""
LIVE = """
import sys
from pathlib import Path
from autodirector.core.atomic_write import atomic_outputs
with atomic_outputs(None, path := Path(sys.argv[1])) as drafts:
    drafts[path].write_text("slow")
    print(flush=True)
    sys.stdin.read()
"""


def python(source, *arguments, **options):
    line = [sys.executable, "-c", source, *map(str, arguments)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(line, cwd=CHECKOUT, text=True, **streams, **options)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.once
@pytest.mark.parametrize("number", [signal.SIGTERM, getattr(signal, "SIGKILL", 0)])
def test_a_kill_on_any_line_of_the_writer(number, tmp_path):
    process = python(AT_EVERY_LINE, int(number), tmp_path)
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    assert int(printed) > 100


@pytest.mark.parametrize(
    ("command", "handler", "name"),
    [
        ("clear", "save_post", "SIGKILL"),
        ("video", "render_post", "SIGTERM"),
    ],
)
def test_a_kill_while_blender_writes(command, handler, name, tmp_path, monkeypatch):
    scene = sets.fresh(0.1)
    scene.render.resolution_x = scene.render.resolution_y = 16
    sets.own_camera("Camera", 1)
    source, out, scratch = sets.save(tmp_path / "in.blend"), tmp_path / "out", tmp_path / "scratch"
    line, original = odd_scenes.line_of(command, source, out), source.read_bytes()
    earlier = out / os.path.basename(line[-1])  # noqa: PTH119
    out.mkdir(), scratch.mkdir(), earlier.write_text("earlier")
    number, environment = getattr(signal, name), os.environ | {"TMPDIR": str(scratch)}
    process = python(FROM_A_HANDLER, int(number), handler, *line, env=environment)
    errors = process.communicate()[1]
    assert process.returncode == -number, errors
    assert (source.read_bytes(), earlier.read_text()) == (original, "earlier")
    assert list(out.rglob(f"*{earlier.suffix}")) == [earlier]
    assert bool(list(tmp_path.glob("*/.autodirector-*"))) == (name == "SIGKILL")
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert cli.run(line) == 0
    assert not list(tmp_path.glob("*/.autodirector-*"))
    assert earlier.stat().st_size > 500


def test_the_drafts_of_a_live_run_are_left_alone(tmp_path):
    with python(LIVE, tmp_path / "slow.txt") as slow:
        slow.stdout.readline()
        with atomic_outputs(None, ours := tmp_path / "ours.txt") as own:
            own[ours].write_text("ours")
            write_text(tmp_path / "quick.txt", "quick")
        assert slow.communicate()[1] == ""
    assert names(tmp_path) == ["ours.txt", "quick.txt", "slow.txt"]
    assert (tmp_path / "slow.txt").read_text() == "slow"


def test_only_our_own_litter_is_swept_and_another_machines_only_when_it_is_old(tmp_path):
    other = f".autodirector-{int(temp_files.MACHINE, 16) ^ 1:08x}-"
    kept = [".autodirector-notes.lock", f"{other}{'a' * 12}.lock", f"{other}{'a' * 12}.part"]
    old = [f"{other}{'b' * 12}.{ending}" for ending in ("lock", "part", "part@")]
    for name in (*kept, *old):
        (tmp_path / name).touch()
    os.utime(tmp_path / old[0], (0, time.time() - temp_files.FOREIGN_LOCK_EXPIRY_S - 60))
    write_text(tmp_path / "out.txt", "")
    assert names(tmp_path) == sorted([*kept, "out.txt"])


def test_a_programs_own_signal_handlers_stay(tmp_path):
    heard = []
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        with atomic_outputs(None, path := tmp_path / "out.txt") as own:
            signal.raise_signal(signal.SIGTERM)
            own[path].touch()
    finally:
        signal.signal(signal.SIGTERM, before)
    write_text(path, "again")
    assert heard and signal.getsignal(signal.SIGTERM) == before
