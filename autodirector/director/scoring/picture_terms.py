"""The cost terms of how the render will look: light, separation, and the edge of the set."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.actor import Actor
from .picture import Picture
from .terms import Costs, cost

# In OKLab: over which two colours come to be alike, and to be hard to tell apart.
ALIKE_DISTANCES, MERGING_DISTANCES = (0.15, 0.06), (0.07, 0.04)
FACELESS_SHARE = 0.5  # how much the light matters on a thing with no face


def light(picture: Picture, silhouette: bool) -> Costs:
    """Light on the subject, and its colour against the background. None, if the scene is unlit."""
    if not picture.look.shading:
        return
    if silhouette:
        yield cost("no_silhouette", picture.backlight())
        return
    share = 1 if picture.actor.head else FACELESS_SHARE
    name, dark = cost("dark_face", picture.face_lightness, share)
    # Only what another side would mend.
    yield name, np.maximum(dark - cost(name, picture.best_face_lightness, share)[1], 0)
    yield cost("flat_light", np.abs(picture.cheeks[..., 0] - picture.cheeks[..., 2]), share)
    yield cost("merges", picture.merged_share(ALIKE_DISTANCES))
    if picture.actor.head:
        yield cost("outline_lost", picture.merged_share(MERGING_DISTANCES))


def edge_of_set(picture: Picture, ground_share: float = 1) -> Costs:
    """None, if the scene is unlit: in previs, the set's edge is no surprise."""
    if not picture.look.shading:
        return
    edges = picture.edges
    yield cost("ground_ends", edges["ground"], ground_share)
    yield cost("missing_wall", edges["walls"])
    yield cost("back_of_flat", edges["flats"])
    yield cost("off_the_set", ground_share * edges["ground"] + edges["walls"] + edges["flats"])
    yield cost("glowing_panel", edges["panels"])


def distractions(picture: Picture, others: Sequence[Actor]) -> Costs:
    """Lamps in the lens, what grows out of the head, and what parts it from `others`."""
    if picture.look.shading:
        yield cost("glare", picture.glare())
    if picture.actor.head:
        post, edge = picture.behind_head()
        yield cost("post_behind_head", post)
        yield cost("edge_behind_head", edge)
        for other in (each for each in others[:1] if each.head):
            yield cost("divided", picture.divided_from(other))
