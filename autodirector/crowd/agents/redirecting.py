"""Sends one agent somewhere else, through a crowd that does not yield to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...maths.raster import on_plane
from ...model.brain import Brain
from ...model.progress import Work
from ...model.recipe import Group
from ...model.site import Place, Site
from ...model.tracks import Build, Tracks
from .layouts import Layout
from .mustering import muster
from .outsiders import Outsiders
from .placing import Discs
from .simulation import steer


def redirect(
    site: Site,
    group: Group,
    brain: Brain,
    build: Build,
    agent: Tracks,
    start: int,
    others: Sequence[Tracks],
) -> Work[Tracks]:
    """From the frame of index `start`, it goes to `group.goal` by `brain`."""
    start = min(max(start, 0), len(site.frames) - 1)
    here, origin = agent.places[start].astype(float), f"agent {agent.numbers[0]}"
    places = {
        name: replace(place, centres=place.centres[min(start, len(place.centres) - 1) :])
        for name, place in site.places.items()
    }
    movers = (replace(m, bases=m.bases[start:], present=m.present[start:]) for m in site.movers)
    rest = replace(
        site,
        frames=site.frames[start:],
        places={**places, origin: Place(here)},
        movers=tuple(movers),
    )
    kept = ("name", "ground", "exclude", "goal", "face", "seed", "speed")
    alone = Group(count=1, area=origin, pace_variation=0, **{k: getattr(group, k) for k in kept})
    brains = {group.name: brain}
    (ready,) = yield from muster(rest, [alone], brains, {group.name: [build]}, Discs.none())
    layout = Layout(Discs(on_plane(here), here[:, 2], np.zeros(1)), np.zeros(1, complex), 1)
    ready = replace(ready, layout=layout, characters=np.zeros(1, int), scales=agent.scales)
    outsiders = Outsiders(rest, [replace(each, places=each.places[start:]) for each in others])
    velocity = on_plane(here - agent.places[max(start - 1, 0)]) * float(site.fps)
    under_way = (velocity, agent.headings[start]) if start else None
    (after,) = yield from steer(rest, [ready], brains, outsiders, under_way)
    return replace(
        agent,
        places=np.r_[agent.places[:start], after.places],
        headings=np.r_[agent.headings[:start], after.headings],
        actions=np.r_[agent.actions[:start], after.actions],
    )
