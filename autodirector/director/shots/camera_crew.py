"""Assigns several cameras to actors over time, by the preset's director tree."""

from __future__ import annotations

import numpy as np

from ...core.behaviour_tree import BehaviourNode, TreeRunner
from ...core.progress import Progress, Work
from ...maths.arrays import Array, length
from ...model.settings import Settings
from ..events.idiom_facts import Situations

PROGRESS_LABEL = "Planning the coverage"
MIN_INTEREST_SHARE = 0.25  # of the most that anyone has, to deserve a camera
NEARBY_SIZES, TOGETHER_SIZES = 3.5, 5.0  # to join a camera and to leave it: hysteresis
OUTRANKING_RATIO = 1.3
ALWAYS_FILMED = 3  # actors, by interest
# Cameras within this share of the best take turns, at this factor on interest, for so many shots.
RIVAL_SHARE, TURN_FACTOR, TURN_SHOTS = 0.65, 1.8, 3.0
STAYING_SHARE = 0.5  # of the best: below it, a camera loses its turn


def camera_letter(unit: int) -> str:
    return chr(ord("A") + unit) if unit >= 0 else ""


class CameraCrew:
    """A unit is one camera, and its lead is the actor that it was sent for."""

    def __init__(self, situations: Situations, settings: Settings) -> None:
        self.situations, self.settings = situations, settings
        self.interest = _backfilled(situations.interest)
        cuts, actors = self.interest.shape
        self.sizes = np.array([max(actor.size, 1.0) for actor in situations.world.actors])
        self.on = np.full(actors, -1)  # the camera on each actor, now
        self.leads = np.full(settings.cameras, -1)  # whom each camera was sent for
        self.cameras = np.arange(settings.cameras)
        self.units = np.empty((cuts, actors), int)  # `on`, at each cut point

    def deploy(self, tree: BehaviourNode) -> Work[None]:
        """Tick the tree at each cut point, and fill in `units`."""
        situations, settings = self.situations, self.settings
        runner = TreeRunner(tree, len(self.on))
        steps = np.diff(situations.frames, append=situations.frames[-1]) / situations.world.rate
        for cut, step in enumerate(steps.tolist()):
            yield Progress(PROGRESS_LABEL, cut / len(steps))
            # Each camera that is sent out changes what is nearby and spare for the rest.
            for attempt in range(settings.cameras + 1):
                orders = runner.step(self._facts(cut), 0 if attempt else step)
                if not self._apply_orders(cut, {order.name: order.agents for order in orders}):
                    break
            self.units[cut] = self.on

    def _distances(self, cut: int) -> Array:
        """[actor, camera]: the distance to its lead in body sizes, which is 0 within a party."""
        here, leads = self.situations, self.leads
        gaps = length(here.places[cut, :, None] - here.places[cut, leads])
        gaps /= np.maximum(self.sizes[:, None], self.sizes[leads])
        gaps[here.party[cut, :, None] == here.party[cut, leads]] = 0
        gaps[here.partner[cut, :, None] == leads] = 0
        return np.where(leads >= 0, gaps, np.inf)

    def _camera_interest(self, cut: int) -> Array:
        """[camera]: the highest interest among its actors."""
        mine = self.on == self.cameras[:, None]
        result: Array = (mine * self.interest[cut]).max(axis=1)
        return result

    def _facts(self, cut: int) -> dict[str, Array]:
        interest, gaps, covered = self.interest[cut], self._distances(cut), self.on >= 0
        share = interest / max(interest.max(), 1e-9)
        own = self.cameras == self.on[:, None]
        leads = covered & (self.leads[self.on] == np.arange(len(interest)))
        # Of two cameras that come together, the later one gives way.
        later = leads[:, None] & (self.cameras > self.on[:, None])
        moment = self.situations.facts["moment"][cut] & (interest > 0)
        return {
            "event": (share > MIN_INTEREST_SHARE) | moment,
            "interest": share,
            "covered": covered,
            "leads": leads,
            "together": (own & (gaps < TOGETHER_SIZES)).any(axis=1),
            "nearby": (~own & ~later & (gaps < NEARBY_SIZES)).any(axis=1),
            "spare": np.full(len(interest), (self.leads < 0).any()),
            "outranks": interest > OUTRANKING_RATIO * self._camera_interest(cut).min(),
        }

    def _apply_orders(self, cut: int, orders: dict[str, Array]) -> bool:
        """Apply the tree's orders. Returns whether a camera was sent out."""
        nobody = np.zeros(len(self.on), bool)
        drop, share = orders.get("drop", nobody), orders.get("share", nobody)
        add, take_over = orders.get("add", nobody), orders.get("take_over", nobody)
        gaps = np.where(self.cameras == self.on[:, None], np.inf, self._distances(cut))
        share = share & np.isfinite(gaps.min(axis=1))
        self.on[drop], self.on[share] = -1, gaps.argmin(axis=1)[share]
        self._hand_over(cut)
        wanting = (add & (self.leads < 0).any()) | take_over
        wanting &= ~np.isin(np.arange(len(self.on)), self.leads)
        if not wanting.any():
            return False
        actor = int(np.argmax(np.where(wanting, self.interest[cut], -1)))
        unit = int(np.argmin(np.where(self.leads < 0, -1, self._camera_interest(cut))))
        self.on[self.on == unit] = -1
        self.on[actor], self.leads[unit] = unit, actor
        return True

    def _hand_over(self, cut: int) -> None:
        """A camera whose lead has gone stays with the best of the rest, or is put away."""
        for unit, lead in enumerate(self.leads.tolist()):
            if lead >= 0 and self.on[lead] != unit:
                rest = np.where(self.on == unit, self.interest[cut], -1)
                self.leads[unit] = rest.argmax() if rest.max() >= 0 else -1

    def filmed(self) -> Array:
        """[cut point, actor]: whom shots are offered for: each camera's best, and a few more."""
        interest = np.where(self.units >= 0, self.interest, -1)
        ranks = np.argsort(np.argsort(-interest, axis=1, kind="stable"), axis=1)
        filmed = (ranks < ALWAYS_FILMED) | self.situations.facts["moment"]
        for unit in range(len(self.leads)):
            best = np.where(self.units == unit, interest, -1).argmax(axis=1)
            filmed[np.arange(len(best)), best] = True
        result: Array = filmed & (interest > 0)
        return result

    def cross_cut_factors(self) -> Array:
        """[cut point, actor]: a factor on interest, which makes the edit cross-cut."""
        factors = np.ones(self.units.shape)
        seconds = self.situations.frames / self.situations.world.rate
        last_on, current, shots = np.full(len(self.leads), -np.inf), -1, 0.0
        for cut, now in enumerate(seconds.tolist()):
            mine = self.units[cut] == self.cameras[:, None]
            worths = (mine * self.interest[cut]).max(axis=1)
            rivals = worths > RIVAL_SHARE * worths.max()
            lead = (mine[current] * self.interest[cut]).argmax()
            shot_s = self.settings.typical_shot_s * self.situations.length_factors[cut, lead]
            shots += (now - seconds[max(cut - 1, 0)]) / shot_s
            fades = worths[current] <= STAYING_SHARE * worths.max()
            if current < 0 or fades or shots > TURN_SHOTS:
                waiting = np.where(rivals, np.minimum(now - last_on, 1e3) + worths, -1)
                current, shots = int(waiting.argmax()), 0.0
            last_on[current] = now
            factors[cut, mine[current]] = TURN_FACTOR if rivals.sum() > rivals[current] else 1
        return factors


def _backfilled(interest: Array) -> Array:
    """Interest [cut point, actor], with empty rows filled from the next that is not."""
    peopled = np.flatnonzero(interest.any(axis=1))
    if not len(peopled):
        return interest
    coming = np.searchsorted(peopled, np.arange(len(interest)))
    result: Array = interest[peopled[np.minimum(coming, len(peopled) - 1)]]
    return result
