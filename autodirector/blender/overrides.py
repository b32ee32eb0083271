from __future__ import annotations

from contextlib import ExitStack
from typing import Any


class Overrides(ExitStack):
    """Temporary property values, undone in reverse on leaving."""

    def set(self, owner: Any, name: str, value: Any) -> None:
        if (before := getattr(owner, name)) != value:
            setattr(owner, name, value)
            self.callback(setattr, owner, name, before)
