"""The base of buttons that remove what the add-on made."""

from __future__ import annotations

from typing import Any

import bpy

from ..model.errors import UserError
from .jobs import Button

MAX_NAMED = 4


class Removing(Button):
    """Asks first if any of the artist's work would go too. Subclasses supply `edited`."""

    def edited(self, context: Any) -> list[str]:
        """The names of what would be removed and holds their work."""
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        try:
            names = self.edited(context)
        except UserError:  # a damaged record, which `execute` reports
            names = []
        if not names or bpy.app.background:
            return self.execute(context)
        more = f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)
        return context.window_manager.invoke_confirm(
            self,
            event,
            title="Remove your changes too?",
            message=f"You have worked on {', '.join(names[:MAX_NAMED])}{more}.",
            confirm_text="Remove",
            icon="WARNING",
        )
