"""What the preset's idioms ask of the shots of the action, at each cut point."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import smooth
from ...model.shots import SIZES, Setup
from .action_map import ActionMap

FOCUS_BLUR_STEPS = 0.7
CLOSENESS_FOCUS = 2.0  # from one end of the slider to the other
FOCUS_OF_SIZE = dict(zip(SIZES, (-1, -1, 0, 0.5, 1, 1, 1, 1), strict=True))


@dataclass(frozen=True, eq=False)
class ActionBrief:
    action: ActionMap
    wishes: Mapping[tuple[Setup, str], Array]  # [cut point], by setup and idiom
    asked: Array  # [cut point]: the share of the action that is to be filmed whole
    focus: Array  # [cut point]: from -1 for wide to 1 for close

    @staticmethod
    def of(
        action: ActionMap, wishes: Mapping[tuple[Setup, str], Array], cuts: int, closeness: float
    ) -> ActionBrief:
        total, focus = np.zeros((2, cuts))
        for (setup, _), each in wishes.items():
            total += each
            focus += FOCUS_OF_SIZE[setup.size] * each
        focus = smooth(focus / np.maximum(total, 1e-9), FOCUS_BLUR_STEPS)
        focus += CLOSENESS_FOCUS * (closeness - 0.5)
        return ActionBrief(action, wishes, np.minimum(total, 1), focus.clip(-1, 1))

    def setup_for(self, cuts: range) -> tuple[Setup, str] | None:
        """The setup that is most asked for on these cut points, and its idiom."""
        totals = {key: float(each[cuts].sum()) for key, each in self.wishes.items()}
        return max(totals, key=totals.__getitem__) if any(totals.values()) else None
