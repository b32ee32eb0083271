"""The events that the director reads in a scene, for a crowd to take its cues from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..model.progress import Work
from ..model.site import Sighting, Site


def with_events(scene: Any, site: Site) -> Work[Site]:
    from .filming import analysing  # not at the top, since the director reads crowds in turn

    if not site.actors:
        return site
    film = yield from analysing(scene)
    seen = [
        Sighting(
            (event.kind, event.meaning.lower(), event.words.lower()),
            site.row(event.frame),
            event.objects,
            site.actors[known[0]],
        )
        for event in film.events
        if event.source != "predicted"
        if (known := [name for name in event.objects if name in site.actors])
    ]
    return replace(site, events=tuple(sorted(seen, key=lambda event: event.frame)))
