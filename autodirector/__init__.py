"""AutoDirector reads an animated scene and films it. Scripts start at `autodirector.api`."""

__version__ = "0.1.0"


# The imports wait, so that the algorithms can be imported where there is no Blender.
def register() -> None:
    from . import ui

    ui.register()


def unregister() -> None:
    from . import ui

    ui.unregister()
