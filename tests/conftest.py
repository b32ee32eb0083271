import os
import sys
import tempfile

import pytest

# Before bpy loads, so that no test reads or writes the user's own Blender settings.
os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp(prefix="autodirector-tests-")
os.environ["XDG_CACHE_HOME"] = os.environ["BLENDER_USER_RESOURCES"]


@pytest.fixture
def scene():
    """An empty scene in a new file."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene


def pytest_collection_modifyitems(items):
    # The longest files go first, so that no process is left to finish one alone.
    items.sort(key=lambda item: "reference" not in item.path.name)


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    # The bpy module can crash or hang in a normal exit.
    if "bpy" in sys.modules and hasattr(config, "exit_status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.exit_status)
