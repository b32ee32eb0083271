"""Run the real Blender executable from a test, with settings of its own.

blender = real_blender.find(tmp_path)
blender.install_extension()
blender.python("import bpy; print(bpy.app.version)", window=True)
"""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
CHROOT = Path(os.environ.get("AUTODIRECTOR_CHROOT", "/var/cache/autodirector/trixie"))
EXTENSION = "bl_ext.user_default.autodirector"  # the package's name once installed
OLDEST = (4, 3)
SCREEN = (1200, 1000)
HUNG_AFTER_S = 600


def unavailable(reason):
    """Skip on a developer's machine; in CI a skip would hide a missing install step."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find(folder):
    """A `Blender` that keeps its settings and scripts in `folder`, a temporary one."""
    if (executable := _executable()) is None:
        unavailable(
            "No Blender 4.3 or newer: set AUTODIRECTOR_BLENDER, put `blender` on PATH, "
            "or run scripts/install_blender and the tests as root."
        )
    return Blender(executable, Path(folder))


@cache
def extension_zip():
    """The extension, built once in each process."""
    command = [sys.executable, CHECKOUT / "scripts/build_extension", _session_folder()]
    return Path(subprocess.check_output(command, text=True).strip())


@dataclass(frozen=True)
class Blender:
    executable: str
    folder: Path

    def run(self, *arguments, window=False, check=True):
        """Run with just these arguments, so with no -b. `window` gives it a virtual screen."""
        command = [self.executable, *map(str, arguments)]
        if window:
            if not shutil.which("xvfb-run"):
                unavailable("No xvfb-run: sudo apt-get install xvfb xauth")
            # The screen is kept as a file, which a script can copy for a screenshot.
            screen = "-screen 0 {}x{}x24 -fbdir {}".format(*SCREEN, self.folder)
            command = ["xvfb-run", "--auto-servernum", "--server-args", screen, *command]
        done = _run_to_the_end(command, self._environment())
        assert not check or done.returncode == 0, f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def python(self, source, blend=None, window=False, check=True):
        """Run Python source, in a file if one is given. An exception makes the exit code 1.

        With `window`, events can be simulated, and the source must quit Blender when it is done.
        """
        script = self.folder / "script.py"
        script.write_text(textwrap.dedent(source), encoding="utf-8")
        if window:
            mode = ["--enable-event-simulate", "--window-geometry", 0, 0, *SCREEN]
            mode += [
                "--python-expr",
                "import bpy; bpy.context.preferences.view.show_splash = False",
            ]
        else:
            mode = ["--background"]
        arguments = [*mode, *([blend] if blend else []), "--python-exit-code", 1, "-P", script]
        return self.run(*arguments, window=window, check=check)

    def install_extension(self, archive=None):
        """Install and enable a zip. With none, copy the settings of an earlier install of ours."""
        if archive is None:
            shutil.copytree(_installed_settings(), self.settings, dirs_exist_ok=True)
            return
        done = self.run("-c", "extension", "install-file", "-r", "user_default", "-e", archive)
        assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr

    def play_session(self, source, **values):
        """Run a template of `window_steps` in a window. Returns what it printed after "SEEN"."""
        start = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        values = {name: str(value) for name, value in values.items()}
        source = source.format(folder=str(self.folder), extension=EXTENSION, **values)
        done = self.python(start + textwrap.dedent(source), window=True)
        said = done.stdout + done.stderr
        assert "Traceback" not in said and "not found" not in said, said
        (line,) = (line for line in done.stdout.splitlines() if line.startswith("SEEN "))
        return json.loads(line.removeprefix("SEEN "))

    @property
    def settings(self):
        return self.folder / "blender-settings"

    def _environment(self):
        self.settings.mkdir(parents=True, exist_ok=True)
        foreign = {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "DISPLAY", "WAYLAND_DISPLAY"}
        kept = {name: value for name, value in os.environ.items() if name not in foreign}
        return kept | {"BLENDER_USER_RESOURCES": str(self.settings)}


def _session_folder():
    """A new folder inside the one that conftest.py removes at the end."""
    return Path(tempfile.mkdtemp(dir=os.environ["XDG_CACHE_HOME"]))


@cache
def _installed_settings():
    blender = find(_session_folder())
    blender.install_extension(extension_zip())
    return blender.settings


@cache
def _executable():
    if chosen := os.environ.get("AUTODIRECTOR_BLENDER"):
        return chosen
    if on_path := shutil.which("blender"):
        said = subprocess.run([on_path, "--version"], capture_output=True, text=True, check=False)
        version = re.search(r"Blender (\d+)\.(\d+)", said.stdout)
        if version and tuple(map(int, version.groups())) >= OLDEST:
            return on_path
    with suppress(OSError), Path(f"{CHROOT}.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)  # scripts/install_blender may still be at work
    if (CHROOT / "usr/bin/blender").exists() and os.geteuid() == 0:
        return str(CHECKOUT / "scripts/blender")
    return None


def _run_to_the_end(command, environment):
    # In a group of its own, so that a hang ends Blender and its X server together.
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=HUNG_AFTER_S)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail("Blender hung:\n" + "".join(process.communicate()))
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
