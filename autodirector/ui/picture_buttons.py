"""Large pictures that can be clicked, which Blender's layouts lack.

A preview is centred in a square, and takes no clicks. So it is put in a cell of no height, from
which it hangs down behind what comes next: a margin, and then a clear button.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

UNIT_PX = 20  # the height of a button, in which sizes are given
SIDEBAR_MARGINS_PX = 44  # the tabs, and a panel's padding
NO_HEIGHT = 0.01  # 0 would mean its natural height


def panel_units(context: Any) -> float:
    """The width of a panel's contents."""
    width = context.region.width / context.preferences.system.ui_scale
    return float(max(width - SIDEBAR_MARGINS_PX, UNIT_PX) / UNIT_PX)


def fixed_column(layout: Any, height: float) -> Any:
    """A column that takes up this much room, whatever is in it."""
    column = layout.column(align=True)
    column.ui_units_y = max(height, NO_HEIGHT)
    return column


def gap(layout: Any, height: float) -> None:
    fixed_column(layout, height).separator()


@dataclass(frozen=True)
class PictureBox:
    side: float  # of the square
    aspect: float

    @property
    def height(self) -> float:
        return self.side / max(self.aspect, 1)

    @property
    def margin(self) -> float:
        """Between the top of the square and the picture."""
        return (self.side - self.height) / 2

    def hang(self, layout: Any, icon: int) -> None:
        if icon:
            fixed_column(layout, 0).template_icon(icon, scale=self.side)

    def button(self, layout: Any, icon: int, operator: str) -> Any:
        """The button over the picture. Until there is one, it holds its place."""
        row = layout.row()
        row.scale_y = self.height
        return row.operator(operator, text=" " if icon else "...", emboss=not icon)
