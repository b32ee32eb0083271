"""The cost of a cut between candidates: jump cuts, the 180-degree line, and screen direction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...maths.arrays import Array, degrees_between, dot, flat, length, ramp, unit
from ...model.shots import MOVES, SIZES, STILL_MOVES
from ..events.idiom_facts import Situations
from ..shots.candidates import ShotCandidate
from ..shots.plan.takes import PlanTake

# The costs of one cut. About 1 equals a second of poor picture.
FORBIDDEN = 25.0  # a jump cut, or crossing the line between two who are face to face
NEAR_JUMP, NEAR_JUMP_IN_ACTION = 1.2, 0.4  # to go straight in keeps the geography
LOOSE_CROSSING = 1.5  # the line between two who are not face to face
REVERSAL = 3.0  # the subject's screen direction flips
OTHER_SIDE, OTHER_SIDE_DEG = 9.0, (25, 115)  # two shots of the action swap its left and right
# A cut within the action has to show more than staying would; less so, from a following shot.
INTERRUPTION, FOLLOWING_INTERRUPTION = 4.5, 2.6
# A reverse shot should mirror the one before, in its setup, its lens and its angle to the line.
UNMATCHED_SETUP, UNMATCHED_LENS, UNMATCHED_ANGLE, UNLIKE_ANGLE_DEG = 0.3, 0.6, 0.5, (3, 25)
UNMATCHED_TILT, UNLIKE_TILT_SINES = 0.3, (0.01, 0.12)
SAME_SETUP, SAME_SIZE, SAME_MOVE, SAME_ANGLE, SAME_SUBJECT = 0.9, 0.5, 0.45, 0.4, 0.2  # variety
SAME_ACTION_SIZE, SAME_ACTION_SIZE_LN = 1.2, (0.6, 0.2)  # its size is measured, and not named
SIZE_LEAP, UNRELATED = 0.4, 0.5

JUMP_DEG_EXACT, JUMP_RATIO_EXACT = 30, 1.4  # the 30-degree rule, by which faults are reported
JUMP_DEG, JUMP_RATIO = 34.0, 1.6  # with margins, since baking changes the aim a little
NEAR_JUMP_DEG, NEAR_JUMP_LN = (55, 20), (1.0, 0.4)
SHARED_HALF_FRAMES, LEAP_SIZES, UNLIKE_LENS_LN = 0.9, 4, 0.3
ON_THE_LINE, CROSSING_SINES, REVERSAL_DRIFTS = np.sin(np.radians(3)), (0.05, 0.3), (0.15, 0.45)


class Continuity:
    """`outs` and `ins` index the candidates, and rows index their concatenated samples.
    At a quicker `tempo`, it costs less to interrupt a shot of the action."""

    def __init__(
        self, candidates: list[ShotCandidate], situations: Situations, tempo: float = 1
    ) -> None:
        self.situations = situations
        tables = zip(*(candidate.screen for candidate in candidates), strict=True)
        self.positions, self.forwards, extents, self.drifts = map(np.concatenate, tables)
        self.aims, self.zooms = unit(self.forwards), length(self.forwards)
        self.edge_cosines = np.cos(np.arctan(SHARED_HALF_FRAMES / self.zooms))
        self.sizes = np.log(np.maximum(extents, 1e-3))
        self.subjects = np.array([(*candidate.cast, -1)[0] for candidate in candidates])
        self.seconds = np.array([(-1, *candidate.cast[:2])[-1] for candidate in candidates])
        setups = [candidate.setup for candidate in candidates]
        self.setups = np.unique([setup.name for setup in setups], return_inverse=True)[1]
        self.angles = np.unique([setup.angle for setup in setups], return_inverse=True)[1]
        self.moves = np.array([MOVES.index(candidate.move) for candidate in candidates])
        self.ranks = np.array([SIZES.index(setup.size) for setup in setups])
        self.lenses = np.log([candidate.lens_mm for candidate in candidates])
        together = [len(c.cast) > 1 and c.setup.cast != "over_shoulder" for c in candidates]
        self.together = np.array(together)
        follows = [bool(each.rail and each.rail.follows) for each in candidates]
        self.interruptions = np.where(follows, FOLLOWING_INTERRUPTION, INTERRUPTION) / tempo
        self.whole = np.array([candidate.rail is not None for candidate in candidates])

    def judge(
        self, cut: int, outs: Array, out_rows: Array, ins: Array, in_rows: Array
    ) -> tuple[Array, Array, Array]:
        """Each [out, in]: the costs of cutting, jump cuts, and crossings of a face-to-face line."""
        here = self.situations
        a, b = self.subjects[outs, None], self.subjects[None, ins]
        known = (a >= 0) & (b >= 0)
        same = known & (a == b)
        related = known & (here.party[cut, a] == here.party[cut, b])
        related |= known & (here.across[cut, a] == b)
        whole = self.whole[outs, None] & self.whole[None, ins]
        related |= whole

        # From the outgoing subject to each camera.
        centre = here.centres[cut, a]
        before, after = self.positions[out_rows, None] - centre, self.positions[in_rows] - centre
        far_before, far_after = np.maximum(length(before), 1e-12), np.maximum(length(after), 1e-12)
        turn = np.degrees(np.arccos(np.clip(dot(before, after) / (far_before * far_after), -1, 1)))
        resize = np.abs(self.sizes[out_rows, None] - self.sizes[in_rows])
        # A cut to another subject jumps too, if the last one is still there and looks the same.
        off_axis = -dot(self.aims[in_rows], after) / far_after
        shared = (known & (off_axis > self.edge_cosines[in_rows])) | whole
        scales = self.zooms[out_rows, None] / far_before * (far_after / self.zooms[in_rows])
        resize = np.where(same, resize, np.abs(np.log(scales)))
        cost = FORBIDDEN * ((turn < JUMP_DEG) & (resize < np.log(JUMP_RATIO)) & (same | shared))
        if whole.any():
            rows, columns = self.whole[outs], self.whole[ins]
            within = self._within_action(cut, outs[rows], out_rows[rows], in_rows[columns])
            cost[np.ix_(rows, columns)] += within
        jumps = (turn < JUMP_DEG_EXACT) & (resize < np.log(JUMP_RATIO_EXACT)) & same
        near_jump = ramp(turn, *NEAR_JUMP_DEG)
        cost += (
            np.where(whole, NEAR_JUMP_IN_ACTION, NEAR_JUMP)
            * (same | shared)
            * near_jump
            * ramp(resize, *NEAR_JUMP_LN)
        )
        cost += FORBIDDEN * (outs[:, None] == ins[None])

        # The line runs between the two subjects, or from a lone subject to its partner.
        other = np.where(same, here.across[cut, a], b)
        engaged, crossed = here.engaged[cut, a] | here.engaged[cut, b], related & (other >= 0)
        if crossed.any():
            to_other = flat(here.centres[cut, other] - centre)
            line, sides = unit(to_other), []
            for camera in (before, after):
                out = flat(camera - to_other / 2)
                leftward = line[..., 0] * out[..., 1] - line[..., 1] * out[..., 0]
                sides.append(leftward / np.maximum(length(out), 1e-9))
            crosses = crossed & (sides[0] * sides[1] < 0)
            clearly = np.minimum(np.abs(sides[0]), np.abs(sides[1]))
            crossed = crosses & engaged & (clearly > ON_THE_LINE)
            loose = LOOSE_CROSSING * ramp(clearly, *CROSSING_SINES)
            cost += crosses * np.where(crossed, FORBIDDEN, loose)

        drifts = self.drifts[out_rows, None], self.drifts[None, in_rows]
        reverses = ramp(np.minimum(np.abs(drifts[0]), np.abs(drifts[1])), *REVERSAL_DRIFTS)
        cost += REVERSAL * related * (drifts[0] * drifts[1] < 0) * reverses

        # Variety, except that a reverse shot should mirror the one before it.
        alike = self.setups[outs, None] == self.setups[None, ins]
        steps = np.abs(self.ranks[outs, None] - self.ranks[None, ins])
        group = self.together[outs, None] | self.together[None, ins]
        reverse = related & engaged & ~same & ~group
        variety = SAME_SETUP * alike + SAME_SIZE * (steps == 0)
        if reverse.any():
            lens_change = np.abs(self.lenses[outs, None] - self.lenses[None, ins])
            unlike_lens = ramp(lens_change, 0, UNLIKE_LENS_LN)
            mismatch = UNMATCHED_SETUP * ~alike + UNMATCHED_LENS * unlike_lens
            to_other = flat(here.centres[cut, b] - centre)
            off_line = degrees_between(to_other, flat(before))
            off_line -= degrees_between(-to_other, flat(after) - to_other)
            mismatch += UNMATCHED_ANGLE * ramp(np.abs(off_line), *UNLIKE_ANGLE_DEG)
            tilts = self.aims[out_rows, 2, None] - self.aims[in_rows, 2]
            mismatch += UNMATCHED_TILT * ramp(np.abs(tilts), *UNLIKE_TILT_SINES)
            variety = np.where(reverse, mismatch, variety)
        cost += np.where(whole, SAME_ACTION_SIZE * ramp(resize, *SAME_ACTION_SIZE_LN), variety)
        same_move = self.moves[outs, None] == self.moves[None, ins]
        cost += SAME_MOVE * ~whole * same_move * (self.moves[outs, None] >= len(STILL_MOVES))
        cost += (
            SAME_ANGLE * ~(engaged | whole) * (self.angles[outs, None] == self.angles[None, ins])
        )
        cost += SAME_SUBJECT * same + SIZE_LEAP * same * (steps > LEAP_SIZES) + UNRELATED * ~related
        return cost, jumps, crossed

    def _within_action(self, cut: int, outs: Array, out_rows: Array, in_rows: Array) -> Array:
        """[out, in]: what a cut costs besides, if both are shots of the action as a whole."""
        # The eye may be on the second lead, so the cut must not jump on that one either.
        second = self.situations.centres[cut, self.seconds[outs, None]]
        before = self.positions[out_rows, None] - second
        after = self.positions[None, in_rows] - second
        forwards = self.forwards[out_rows, None], self.forwards[None, in_rows]
        scales = length(forwards[0]) * length(after) / (length(forwards[1]) * length(before))
        jumps = degrees_between(before, after) < JUMP_DEG
        jumps &= np.abs(np.log(scales)) < np.log(JUMP_RATIO)
        swing = ramp(degrees_between(flat(forwards[0]), flat(forwards[1])), *OTHER_SIDE_DEG)
        result: Array = FORBIDDEN * jumps + self.interruptions[outs, None] + OTHER_SIDE * swing
        return result


def judge_cut(
    out: ShotCandidate, into: ShotCandidate, cut: int, situations: Situations
) -> tuple[float, bool, bool]:
    """The cost of one cut, whether it jumps, and whether it crosses the line."""
    outs, ins = np.array([0]), np.array([1])
    rows = np.array([[cut - out.first], [len(out.screen.extents) + cut - into.first]])
    pair = Continuity([out, into], situations)
    cost, jumps, crosses = pair.judge(cut, outs, rows[0], ins, rows[1])
    return cost.item(), jumps.item(), crosses.item()


def plan_cut_warnings(
    edit: Sequence[ShotCandidate], takes: Mapping[ShotCandidate, PlanTake], situations: Situations
) -> Iterator[str]:
    """Warn of the jump cuts and crossed lines that written shots force on an edit."""
    for before, after in pairwise(edit):
        if take := takes.get(after) or takes.get(before):
            cut = after.first if after.fixed else before.last
            _, jumps, crosses = judge_cut(before, after, cut, situations)
            way = "into" if take.candidate is after else "out of"
            words = f"{take.timed.shot.place_of('')}: the cut {way} this shot"
            if crosses:
                yield f"{words} crosses the 180-degree line, as what is asked leaves no other way."
            if jumps:
                yield f"{words} jumps: the two are too alike in size and direction."
