"""AutoDirector reads an animated scene and films it. Scripts start at `autodirector.api`."""

from __future__ import annotations

from typing import Any

__version__ = "0.2.0"

_commands: list[Any] = []


# The imports wait, so that the algorithms can be imported where there is no Blender.
def register() -> None:
    import bpy

    from . import cli, ui

    ui.register()
    utils: Any = bpy.utils  # the stubs do not know that this returns a handle
    _commands.append(utils.register_cli_command("autodirector", cli.run_in_blender))


def unregister() -> None:
    import bpy

    from . import ui

    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    ui.unregister()
