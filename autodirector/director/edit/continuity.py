"""What it costs to cut from one rush to another: jump cuts, the line, and screen direction."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, dot, flat, length, ramp, unit
from ...model.shots import MOVES, SIZES, STILL_MOVES
from ..events.situations import Situations
from ..shots.candidates import ShotCandidate

FORBIDDEN = 25.0
# With margins, since the finished aim differs a little from the rehearsed one.
JUMP_DEG, JUMP_RATIO = 34.0, 1.6
ON_THE_LINE = np.sin(np.radians(3))


class Continuity:
    """`rows` index the tables of all rushes laid end to end."""

    def __init__(self, rushes: list[ShotCandidate], situations: Situations) -> None:
        self.situations = situations
        self.positions = np.concatenate([rush.positions for rush in rushes])
        self.sights = np.concatenate([rush.sights for rush in rushes])
        self.sizes = np.log(np.maximum(np.concatenate([rush.sizes for rush in rushes]), 1e-3))
        self.drifts = np.concatenate([rush.drifts for rush in rushes])
        self.subjects = np.array([(*rush.cast, -1)[0] for rush in rushes])
        self.setups = np.unique([rush.setup.name for rush in rushes], return_inverse=True)[1]
        moves = [str(rush.mount.moves[0]) if rush.mount else "hold" for rush in rushes]
        self.moves = np.array([MOVES.index(move) for move in moves])
        self.angles = np.unique([rush.setup.angle for rush in rushes], return_inverse=True)[1]
        self.ranks = np.array([SIZES.index(rush.setup.size) for rush in rushes])
        self.lenses = np.log([rush.lens_mm for rush in rushes])
        self.together = np.array(
            [len(r.cast) > 1 and r.setup.cast != "over_shoulder" for r in rushes]
        )

    def costs(self, beat: int, outs: Array, out_rows: Array, ins: Array, in_rows: Array) -> Array:
        """[out, in], for rushes `outs` and `ins` at a beat."""
        return self.judge(beat, outs, out_rows, ins, in_rows)[0]

    def judge(
        self, beat: int, outs: Array, out_rows: Array, ins: Array, in_rows: Array
    ) -> tuple[Array, Array, Array]:
        """The costs, and which cuts jump, and which cross the line between two who are engaged."""
        here = self.situations
        a, b = self.subjects[outs, None], self.subjects[None, ins]
        known = (a >= 0) & (b >= 0)
        same = known & (a == b)
        related = known & (here.party[beat, a] == here.party[beat, b])
        related |= known & (here.across[beat, a] == b)
        before, after = self.positions[out_rows, None], self.positions[None, in_rows]

        centre = here.centres[beat, a]
        cosine = dot(unit(before - centre), toward := unit(after - centre))
        turn = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
        resize = np.abs(self.sizes[out_rows, None] - self.sizes[None, in_rows])
        # A cut to another subject jumps too, if the last one is still there and looks the same.
        sights = self.sights[out_rows, None], self.sights[None, in_rows]
        off_axis = -dot(unit(sights[1]), toward)
        shared = known & (off_axis > np.cos(np.arctan(0.9 / length(sights[1]))))
        scales = (
            length(sights[0]) / length(before - centre),
            length(sights[1]) / length(after - centre),
        )
        resize = np.where(same, resize, np.abs(np.log(scales[0] / scales[1])))
        cost = FORBIDDEN * ((turn < JUMP_DEG) & (resize < np.log(JUMP_RATIO)) & (same | shared))
        jumps = (turn < 30) & (resize < np.log(1.4)) & same
        cost += 1.2 * (same | shared) * ramp(turn, 55, 20) * ramp(resize, 1.0, 0.4)
        cost += FORBIDDEN * (outs[:, None] == ins[None])

        # The line runs between the two subjects, or from a lone subject to its partner.
        other = np.where(same, here.across[beat, a], b)
        line = unit(flat(here.centres[beat, other] - centre))
        middle = (here.centres[beat, other] + centre) / 2
        sides = []
        for camera in (before, after):
            out = flat(camera - middle)
            sides.append(
                (line[..., 0] * out[..., 1] - line[..., 1] * out[..., 0])
                / np.maximum(length(out), 1e-9)
            )
        crosses = related & (other >= 0) & (sides[0] * sides[1] < 0)
        clearly = np.minimum(np.abs(sides[0]), np.abs(sides[1]))
        engaged = here.engaged[beat, a] | here.engaged[beat, b]
        cost += crosses * np.where(
            engaged & (clearly > ON_THE_LINE), FORBIDDEN, 1.5 * ramp(clearly, 0.05, 0.3)
        )

        drifts = self.drifts[out_rows, None], self.drifts[None, in_rows]
        reverses = ramp(np.minimum(np.abs(drifts[0]), np.abs(drifts[1])), 0.15, 0.45)
        cost += 3.0 * related * (drifts[0] * drifts[1] < 0) * reverses

        # Variety, except that a reverse shot should mirror the one before it.
        alike = self.setups[outs, None] == self.setups[None, ins]
        steps = np.abs(self.ranks[outs, None] - self.ranks[None, ins])
        reverse = (
            related & engaged & ~same & ~(self.together[outs, None] | self.together[None, ins])
        )
        unlike_lens = ramp(np.abs(self.lenses[outs, None] - self.lenses[None, ins]), 0, 0.5)
        cost += np.where(
            reverse, 0.3 * ~alike + 0.3 * unlike_lens, 0.9 * alike + 0.5 * (steps == 0)
        )
        cost += (
            0.45
            * (self.moves[outs, None] == self.moves[None, ins])
            * (self.moves[outs, None] >= len(STILL_MOVES))
        )
        cost += 0.4 * ~engaged * (self.angles[outs, None] == self.angles[None, ins])
        cost += 0.2 * same + 0.4 * same * (steps > 4) + 0.5 * ~related
        return cost, jumps, crosses & engaged & (clearly > ON_THE_LINE)


def judge_cut(
    out: ShotCandidate, into: ShotCandidate, beat: int, situations: Situations
) -> tuple[float, bool, bool]:
    """The cost of one cut, whether it jumps, and whether it crosses the line."""
    outs, ins = np.array([0]), np.array([1])
    rows = np.array([[beat - out.first], [len(out.sizes) + beat - into.first]])
    pair = Continuity([out, into], situations)
    cost, jumps, crosses = pair.judge(beat, outs, rows[0], ins, rows[1])
    return cost.item(), jumps.item(), crosses.item()
