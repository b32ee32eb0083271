"""The director of several cameras: a behaviour tree that says which camera is on whom."""

from __future__ import annotations

import numpy as np

from ...core.behaviour_tree import BehaviourNode, TreeRunner
from ...core.progress import Progress, Work
from ...maths.arrays import Array, length
from ...model.settings import Settings
from ..events.situations import Situations

DOING = "Planning the coverage"
WORTH_A_CAMERA = 0.25  # of the most interest that anyone has
NEARBY, STILL_TOGETHER = 3.5, 5.0  # body sizes; the gap between them keeps a camera from dithering
CLEARLY_MORE = 1.3
RIVALS, IN_TURN = 0.65, 1.8  # cameras this near the best take turns, at this much more interest


def camera_letter(unit: int) -> str:
    return chr(ord("A") + unit) if unit >= 0 else ""


class CameraCrew:
    def __init__(self, situations: Situations, settings: Settings) -> None:
        self.situations, self.settings = situations, settings
        self.interest = _or_next(situations.interest)
        beats, actors = self.interest.shape
        self.sizes = np.array([max(actor.size, 1.0) for actor in situations.take.actors])
        self.on = np.full(actors, -1)  # the camera on each actor, now
        self.leads = np.full(settings.cameras, -1)  # whom each camera was sent for
        self.units = np.empty((beats, actors), int)  # `on`, at each beat

    def deploy(self, tree: BehaviourNode) -> Work[None]:
        situations, settings, runner = (
            self.situations,
            self.settings,
            TreeRunner(tree, len(self.on)),
        )
        steps = np.diff(situations.beats, append=situations.beats[-1]) / situations.take.rate
        for beat, step in enumerate(steps.tolist()):
            yield Progress(DOING, beat / len(steps))
            # Each camera that is sent out changes what is nearby and spare for the rest.
            for attempt in range(settings.cameras + 1):
                orders = runner.step(self._facts(beat), 0 if attempt else step)
                if not self._obey(beat, {order.name: order.agents for order in orders}):
                    break
            self.units[beat] = self.on

    def _gaps(self, beat: int) -> Array:
        """[actor, camera]: to the camera's lead in body sizes, and none within a party."""
        here, leads = self.situations, self.leads
        gaps = length(here.places[beat, :, None] - here.places[beat, leads])
        gaps /= np.maximum(self.sizes[:, None], self.sizes[leads])
        gaps[here.party[beat, :, None] == here.party[beat, leads]] = 0
        gaps[here.partner[beat, :, None] == leads] = 0
        return np.where(leads >= 0, gaps, np.inf)

    def _worths(self, beat: int) -> Array:
        """[camera]"""
        mine = self.on == np.arange(len(self.leads))[:, None]
        result: Array = (mine * self.interest[beat]).max(axis=1)
        return result

    def _facts(self, beat: int) -> dict[str, Array]:
        interest, gaps, covered = self.interest[beat], self._gaps(beat), self.on >= 0
        share = interest / max(interest.max(), 1e-9)
        own = np.arange(len(self.leads)) == self.on[:, None]
        leads = covered & (self.leads[self.on] == np.arange(len(interest)))
        # Of two cameras that come together, the later one gives way.
        later = leads[:, None] & (np.arange(len(self.leads)) > self.on[:, None])
        moment = self.situations.facts["moment"][beat] & (interest > 0)
        return {
            "event": (share > WORTH_A_CAMERA) | moment,
            "interest": share,
            "covered": covered,
            "leads": leads,
            "together": (own & (gaps < STILL_TOGETHER)).any(axis=1),
            "nearby": (~own & ~later & (gaps < NEARBY)).any(axis=1),
            "spare": np.full(len(interest), (self.leads < 0).any()),
            "outranks": interest > CLEARLY_MORE * self._worths(beat).min(),
        }

    def _obey(self, beat: int, orders: dict[str, Array]) -> bool:
        """Whether a camera was sent out."""
        nobody = np.zeros(len(self.on), bool)
        drop, share, add, take_over = (
            orders.get(name, nobody) for name in ("drop", "share", "add", "take_over")
        )
        gaps = np.where(np.arange(len(self.leads)) == self.on[:, None], np.inf, self._gaps(beat))
        share = share & np.isfinite(gaps.min(axis=1))
        self.on[drop], self.on[share] = -1, gaps.argmin(axis=1)[share]
        self._hand_over(beat)
        wanting = (add & (self.leads < 0).any()) | take_over
        wanting &= ~np.isin(np.arange(len(self.on)), self.leads)
        if not wanting.any():
            return False
        actor = int(np.argmax(np.where(wanting, self.interest[beat], -1)))
        unit = int(np.argmin(np.where(self.leads < 0, -1, self._worths(beat))))
        self.on[self.on == unit] = -1
        self.on[actor], self.leads[unit] = unit, actor
        return True

    def _hand_over(self, beat: int) -> None:
        """A camera whose lead has gone stays with the best of the rest, or is put away."""
        for unit, lead in enumerate(self.leads.tolist()):
            if lead >= 0 and self.on[lead] != unit:
                rest = np.where(self.on == unit, self.interest[beat], -1)
                self.leads[unit] = rest.argmax() if rest.max() >= 0 else -1

    def filmed(self) -> Array:
        """[beat, actor]: for whom shots are worked out: each camera's best, and a few more."""
        interest = np.where(self.units >= 0, self.interest, -1)
        ranks = np.argsort(np.argsort(-interest, axis=1, kind="stable"), axis=1)
        filmed = (ranks < 3) | self.situations.facts["moment"]
        for unit in range(len(self.leads)):
            best = np.where(self.units == unit, interest, -1).argmax(axis=1)
            filmed[np.arange(len(best)), best] = True
        result: Array = filmed & (interest > 0)
        return result

    def turns(self) -> Array:
        """[beat, actor]: a factor on interest, which makes the edit cross-cut between rivals."""
        factors, seconds = (
            np.ones(self.units.shape),
            self.situations.beats / self.situations.take.rate,
        )
        last_on, current, since = np.full(len(self.leads), -np.inf), -1, 0.0
        for beat, now in enumerate(seconds.tolist()):
            mine = self.units[beat] == np.arange(len(self.leads))[:, None]
            worths = (mine * self.interest[beat]).max(axis=1)
            rivals = worths > RIVALS * worths.max()
            if (
                current < 0
                or not rivals[current]
                or now - since > 1.5 * self.settings.typical_shot_s
            ):
                waiting = np.where(rivals, np.minimum(now - last_on, 1e3) + worths, -1)
                current, since = int(waiting.argmax()), now
            last_on[current] = now
            factors[beat, mine[current]] = IN_TURN if rivals.sum() > 1 else 1
        return factors


def _or_next(interest: Array) -> Array:
    """With nobody on screen, the cameras are on the next to appear."""
    peopled = np.flatnonzero(interest.any(axis=1))
    if not len(peopled):
        return interest
    coming = np.searchsorted(peopled, np.arange(len(interest)))
    result: Array = interest[peopled[np.minimum(coming, len(peopled) - 1)]]
    return result
