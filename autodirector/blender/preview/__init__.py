"""Quick Workbench pictures of an edit: a contact sheet and a playblast."""

from .movie import playblast
from .sheet import contact_sheet

__all__ = ["contact_sheet", "playblast"]
