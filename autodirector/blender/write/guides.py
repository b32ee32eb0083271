"""Switches Blender's own framing guides on all the director's cameras, without editing them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ..records.baselines import current_values
from ..records.camera_edits import DATA_PART, baselines_by_block
from ..records.film import (
    pin_camera,
    pin_of,
    read_film_record,
    store_film_record,
    stored_baselines,
)

GUIDES_KEY = "autodirector_guides"
GUIDES = {
    "thirds": "show_composition_thirds",
    "center": "show_composition_center",
    "golden": "show_composition_golden",
    "safe_areas": "show_safe_areas",
}
USUAL_GUIDES = "thirds"


def chosen_guides(scene: Any) -> set[str]:
    """Those that new cameras are given."""
    return set(str(scene.get(GUIDES_KEY, USUAL_GUIDES)).split()) & GUIDES.keys()


def set_guides(camera: Any, shown: Collection[str]) -> None:
    for guide, path in GUIDES.items():
        setattr(camera.data, path, guide in shown)


def show_guide(scene: Any, guide: str, shown: bool) -> None:
    """Switch a guide on or off. Each camera's baseline follows, so that it is no edit."""
    record, path = read_film_record(scene), GUIDES[guide]
    others = chosen_guides(scene) - {guide}
    scene[GUIDES_KEY] = " ".join(sorted(others | {guide} if shown else others))
    for camera in record.cameras:
        stored, pin = stored_baselines(scene, record, camera), pin_of(scene, record, camera)
        baselines = baselines_by_block(camera, stored)
        if not (baseline := baselines.get(camera.data)):  # the artist has given it their own data
            continue
        setattr(camera.data, path, shown)
        now = current_values(baselines, only=[camera.data])[camera.data]
        values = baseline.values | {path: now[path]}
        record.baselines[camera] = stored | {DATA_PART: replace(baseline, values=values)}
        if pin not in ("edited", pin_of(scene, record, camera)):
            pin_camera(scene, record, camera, pin)
    if record.film:
        store_film_record(scene, record)
