"""What a travelling shot looks at on each frame, and from how far it would like to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...maths.arrays import UP, Array, flat, from_bearing, length, ramp, unit
from ...maths.filters import dilate, smooth, smoothstep
from ...maths.projection import yaw_and_pitch
from ..action.action_map import ActionPoints
from ..scoring.evaluator import CameraEvaluator
from .leads import NOBODY, LeadTurn, choose_turns

TARGET_BLUR_S, HEIGHT_BLUR_S, REACH_BLUR_S, ANCHOR_BLUR_S = 0.4, 0.35, 0.7, 0.5
MIN_PAN_S, MAX_PAN_S = 0.9, 1.5  # half of a handover's pan
CROWN_SCREEN_Y = 0.8  # in half frames, when the body is cut by the frame
# The share of a figure that is shown: standing, walking, and running or in a key moment.
SHOWN_SIZES, SHOWN_GAITS = (0.55, 0.8, 1.15), (0.08, 0.25, 0.7)
LIVELY_SIZES_PER_S, LOW_STATURE, WHOLE_S = (0.45, 0.9), (0.6, 0.35), 0.9
FRAME_FILL, PAIR_FILL, BODY_WIDTH_SIZES = 0.86, 0.9, 0.4
CLOSENESS_LN = 1.0  # of the distance, from one end of the slider to the other
COMPANY_SIZES, COMPANY_HOLD_S, MAX_COMPANY = (3.2, 1.9), 1.0, 4
PARTY_SHARE, AMONG_SEVERAL, COMPANY_PULL, LEAD_ROOM_SIZES = 0.2, 0.2, 0.6, 0.12
THING_STEP_S, THING_CHUNK = 0.2, 40  # its points are read this often, so many samples at a time
NEIGHBOUR_SCALES, FAR_SHARE, THING_RADII, THING_FILL = (4.0, 1.5), 1e-4, 1.5, 0.75
VACANT_SIZES, VACANT_BEARINGS = 2.5, np.radians(range(0, 360, 30))
MIN_REACH_CLEARANCES = 2.5


@dataclass(frozen=True, eq=False)
class Stint:
    """How a turn is framed. Arrays are [frame, ...] over `span`, which includes its handovers."""

    turn: LeadTurn
    lead: int  # the actor that it is most about, or NOBODY
    span: range
    targets: Array  # a figure's crown, or the middle of a thing
    drops: Array  # how far below that the camera may aim
    reaches: Array  # the distance that gives the wanted size
    company: dict[int, Array]  # by actor, from 0 to 1: how much a figure's shot should hold it too
    is_figure: bool = False


class Attention:
    """Arrays are [row, ...], with a row for each of `frames`."""

    def __init__(self, evaluator: CameraEvaluator, frames: range, view: Array) -> None:
        assert evaluator.brief
        self.frames, self.view, self.world = frames, view, evaluator.situations.world
        self._situations, self._action = evaluator.situations, evaluator.brief.action
        self._settings = evaluator.settings
        turns = choose_turns(self._situations, evaluator.brief, frames)
        self.stints = [self._stint(turns, number) for number in range(len(turns))]
        count, fps = len(frames), self.world.rate
        # Whom it pans from and to, and how far it has got.
        self._targets, self._drops = np.zeros((2, count, 3)), np.zeros((2, count))
        self._panned, anchors, reaches = np.zeros(count), np.zeros((count, 3)), np.zeros(count)
        for stint in self.stints:
            rows, own = self._rows(stint, stint.turn.frames)
            self._targets[:, rows], self._drops[:, rows] = stint.targets[own], stint.drops[own]
            anchors[rows], reaches[rows] = stint.targets[own], stint.reaches[own]
        for before, after in pairwise(self.stints):
            start, half = after.turn.frames.start, self._pan_frames(before.turn, after.turn)
            for slot, stint in enumerate((before, after)):
                rows, own = self._rows(stint, range(start - half, start + half))
                self._targets[slot, rows] = stint.targets[own]
                self._drops[slot, rows] = stint.drops[own]
            self._panned[rows] = smoothstep((np.arange(2 * half) + 0.5) / max(2 * half, 1))
            way = range(start - after.turn.arrival, start + after.turn.arrival)
            (rows, old), (_, new) = self._rows(before, way), self._rows(after, way)
            gone = np.linspace(0, 1, len(way))
            anchors[rows] = before.targets[old] + gone[:, None] * (
                after.targets[new] - before.targets[old]
            )
            reaches[rows] = before.reaches[old] ** (1 - gone) * after.reaches[new] ** gone
        # What the camera travels with, and the scale of its moves.
        self.anchors = smooth(anchors, ANCHOR_BLUR_S * fps, keep_slope=True)
        self.reaches = smooth(reaches, ANCHOR_BLUR_S * fps)

    def aim(self, positions: Array, rows: Array) -> Array:
        """[..., row, 2]: the yaw and pitch of cameras at `positions` [..., row, 3]."""
        directions = np.zeros(positions.shape)
        for slot, share in enumerate((1 - self._panned[rows], self._panned[rows])):
            toward, most = self._targets[slot, rows] - positions, self._drops[slot, rows]
            room = CROWN_SCREEN_Y * self.view[1] * length(toward)
            drops = room * most / (room**6 + most**6 + 1e-30) ** (1 / 6)  # a smooth minimum
            directions += share[:, None] * unit(toward - UP * drops[..., None])
        return np.stack(yaw_and_pitch(directions), axis=-1)

    def points(self, subject: int, frames: Array, with_context: bool = True) -> ActionPoints:
        """The action, of which only this subject and what is near it count."""
        action = self._action.on(frames, with_context)
        own = action.masses * (action.subjects == subject) + 1e-9 * action.masses
        own /= own.sum(axis=1, keepdims=True)
        gaps = length(action.points - np.einsum("sp,spx->sx", own, action.points)[:, None])
        near = ramp(gaps / (own * action.scales).sum(axis=1, keepdims=True), *NEIGHBOUR_SCALES)
        masses = action.masses * np.where(action.subjects == subject, 1, near + FAR_SHARE)
        return replace(action, masses=masses / masses.sum(axis=1, keepdims=True))

    def _rows(self, stint: Stint, frames: range) -> tuple[Array, Array]:
        """The rows of these frames here, and in the stint."""
        listed = np.arange(frames.start, frames.stop)
        return listed - self.frames.start, listed - stint.span.start

    def _pan_frames(self, before: LeadTurn, after: LeadTurn) -> int:
        """Half of the pan from one to the next. It is over before the next one begins."""
        wanted = np.clip(after.arrival, self.world.count(MIN_PAN_S), self.world.count(MAX_PAN_S))
        return int(min(wanted, len(before.frames) // 2, len(after.frames) // 2))

    def _stint(self, turns: list[LeadTurn], number: int) -> Stint:
        turn, world = turns[number], self.world
        margin = world.count(MAX_PAN_S)
        margin += max(each.arrival for each in turns[number : number + 2])
        span = range(turn.frames.start - margin, turn.frames.stop + margin)
        span = range(max(span.start, 0), min(span.stop, len(world.frames)))
        around = [t.subject for t in turns[max(number - 1, 0) : number + 2] if t.subject != NOBODY]
        if turn.subject == NOBODY:
            stint = self._on_nobody(turn, span, around)
        else:
            parts = list(self._action.members[turn.subject])
            lead = parts[self._action.shares[turn.frames][:, parts].sum(axis=0).argmax()]
            if len(parts) == 1 and world.actors[lead].traits.upright and world.actors[lead].head:
                stint = self._on_figure(turn, span, lead, around)
            else:
                stint = self._on_thing(turn, span, lead)
        blur = REACH_BLUR_S * world.rate
        reaches = np.exp(smooth(dilate(np.log(stint.reaches), round(blur)), blur))
        reaches *= np.exp(CLOSENESS_LN * (0.5 - self._settings.closeness))
        least = MIN_REACH_CLEARANCES * self._settings.clearance_m
        return replace(stint, reaches=np.maximum(reaches, least))

    def _on_figure(self, turn: LeadTurn, span: range, lead: int, around: list[int]) -> Stint:
        """Closer on one who stands than on one who walks, and pulled toward their company."""
        motion, frames, fps = self._situations.tree.motions[lead], np.array(span), self.world.rate
        actor, company = motion.actor, self._company(lead, span, around)
        assert actor.head
        whole = np.maximum(
            ramp(motion.extremity_speed[frames], *LIVELY_SIZES_PER_S),
            ramp(motion.stature[frames], *LOW_STATURE),
        )
        for event in (moment.event for moment in self._situations.tree.moments):
            if lead in event.actors and event.kind != "meet" and event.peak in span:
                whole[np.abs(frames - event.peak) < WHOLE_S * fps] = 1
        shown = np.interp(motion.gait[frames], SHOWN_GAITS, SHOWN_SIZES)
        shown += whole * (SHOWN_SIZES[-1] - shown)
        crown, feet = actor.eye[frames, 2] + actor.head.radius, actor.low[frames, 2]
        own = (actor.eye[frames] + actor.core[frames]) / 2
        top, pulls, totals, apart = crown, np.zeros(own.shape), *np.zeros((2, len(frames)))
        for index, share in company.items():
            other = self.world.actors[index]
            way = flat(other.eye[frames] - own)
            pulls, totals = pulls + share[:, None] * way, totals + share
            top = np.maximum(top, crown + share * (other.high[frames, 2] - crown))
            apart = np.maximum(apart, share * length(way))
        ahead = LEAD_ROOM_SIZES * actor.size * from_bearing(actor.gaze[frames])
        middle = own + COMPANY_PULL * pulls / (1 + COMPANY_PULL * totals[:, None])
        middle += ahead * np.maximum(1 - totals, 0)[:, None]
        height = np.maximum(top - np.maximum(crown - shown * actor.size, feet), shown * actor.size)
        reaches = np.maximum(
            height / FRAME_FILL / (2 * self.view[1]),
            (apart + BODY_WIDTH_SIZES * actor.size) / PAIR_FILL / (2 * self.view[0]),
        )
        top = smooth(top, HEIGHT_BLUR_S * fps)
        targets = np.c_[smooth(middle[:, :2], TARGET_BLUR_S * fps, keep_slope=True), top]
        drops = np.maximum(top - smooth(feet, HEIGHT_BLUR_S * fps), 0) / 2
        return Stint(turn, lead, span, targets, drops, reaches, company, is_figure=True)

    def _company(self, lead: int, span: range, around: list[int]) -> dict[int, Array]:
        """Its partner, its party, those in a key moment and those of the turns to either side,
        while they are near."""
        situations, actors, fps = self._situations, self.world.actors, self.world.rate
        frames = np.array(span)
        cuts = situations.frames.searchsorted(frames, "right") - 1
        party = situations.party[cuts] == situations.party[cuts, lead, None]
        bonds = PARTY_SHARE * party
        paired = np.flatnonzero(situations.partner[cuts, lead] >= 0)
        bonds[paired, situations.partner[cuts[paired], lead]] = 1
        bonds[:, [self._action.members[subject][0] for subject in around]] = 1
        # Among several, to hold them all would make it a master.
        bonds *= np.where(party.sum(axis=1, keepdims=True) > 2, AMONG_SEVERAL, 1)
        for event in (m.event for m in situations.tree.moments if m.event.peak in span):
            bonds[np.ix_(np.abs(frames - event.peak) < WHOLE_S * fps, event.actors[:2])] = 1
        company = {}
        for index in (each for each in np.flatnonzero(bonds.any(axis=0)).tolist() if each != lead):
            other = actors[index]
            gaps = length(other.core[frames] - actors[lead].core[frames]) / actors[lead].size
            share = dilate(bonds[:, index], round(COMPANY_HOLD_S * fps)) * ramp(
                gaps, *COMPANY_SIZES
            )
            share *= other.present[frames] & (other.weight_at(frames) > 0)
            share *= ~dilate(self.world.hidden(other, frames), round(2 * TARGET_BLUR_S * fps))
            if share.any():
                company[index] = smooth(share, TARGET_BLUR_S * fps)
        return dict(sorted(company.items(), key=lambda each: -each[1].sum())[:MAX_COMPANY])

    def _on_thing(self, turn: LeadTurn, span: range, lead: int) -> Stint:
        """The middle of its action, from where that fits the frame."""
        sampled = np.unique([*span[:: self.world.count(THING_STEP_S)], span[-1]])
        rows = []
        for frames in np.array_split(sampled, len(sampled) // THING_CHUNK + 1):
            action = self.points(turn.subject, frames, with_context=False)
            squares = length(action.points - action.centres[:, None]) ** 2
            radii = THING_RADII * np.sqrt((action.masses * squares).sum(axis=1))
            scales, travels = (
                (action.masses * e).sum(axis=1) for e in (action.scales, action.travels)
            )
            halves = np.maximum(
                radii / self.view.mean(), scales * (1 + travels) / 2 / self.view.min()
            )
            rows.append(np.c_[action.centres, halves / THING_FILL])
        table = np.stack(
            [np.interp(span, sampled, each) for each in np.concatenate(rows).T], axis=1
        )
        targets = smooth(table[:, :3], TARGET_BLUR_S * self.world.rate, keep_slope=True)
        return Stint(turn, lead, span, targets, np.zeros(len(span)), table[:, 3], {})

    def _on_nobody(self, turn: LeadTurn, span: range, around: list[int]) -> Stint:
        """An empty place beside where the next subject will be: the one with most room that is
        furthest from its way there."""
        world, frames = self.world, np.array(turn.frames)
        weights = [actor.weight for actor in world.actors]
        actor = world.actors[self._action.members[around[-1]][0] if around else np.argmax(weights)]
        there = actor.eye[min(turn.frames.stop, len(world.frames) - 1)]
        ways = VACANT_SIZES * actor.size * from_bearing(VACANT_BEARINGS)
        starts = np.tile(there, (len(ways), 1))
        free = np.minimum(world.solid.cast(starts, starts + ways).distances / length(ways), 1)
        places = there + ways * free[:, None] * FRAME_FILL
        best = places[length(places[:, None] - actor.eye[frames]).min(axis=1).argmax()]
        reaches = np.full(len(span), actor.size / FRAME_FILL / (2 * self.view[1]))
        return Stint(turn, NOBODY, span, np.tile(best, (len(span), 1)), 0 * reaches, reaches, {})
