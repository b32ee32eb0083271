"""The base of the crowd's lists."""

from __future__ import annotations

from typing import Any

import bpy


class ListView(bpy.types.UIList):
    """Subclasses supply `draw_row`."""

    def draw_row(self, context: Any, layout: Any, holder: Any, key: str, index: int) -> None:
        """Draws that row of the collection `key` of `holder`."""
        raise NotImplementedError

    def draw_item(
        self,
        context: Any,
        layout: Any,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: Any = 0,
        flt_flag: Any = 0,
    ) -> None:
        self.draw_row(context, layout, data, active_property.removesuffix("_index"), index)
