"""Renders quick Cycles pictures with the scene's own lights, and restores its settings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import UserError
from ..overrides import Overrides
from .workbench import discard_render_result, require_graphics, use_png_output

UNDENOISED_FACTOR = 4  # times the samples, in a Blender built without the denoiser
GREASE_PENCIL = {"GPENCIL", "GREASEPENCIL"}


@contextmanager
def lit_preview_settings(scene: Any, size: tuple[int, int], samples: int) -> Iterator[None]:
    """As `preview_settings`, but with the scene's lights, materials, world and colour grading.

    It uses Cycles whatever the scene's engine, since EEVEE crawls without a graphics card.
    """
    if not hasattr(scene, "cycles"):
        raise UserError(
            "A preview with the scene's lights needs Cycles. Enable it in Preferences > Add-ons."
        )
    if any(obj.type in GREASE_PENCIL and not obj.hide_render for obj in scene.objects):
        require_graphics()  # strokes are drawn over the Cycles picture
    with Overrides() as overrides:
        overrides.preserve_playhead(scene)
        discard_render_result(overrides)
        use_png_output(overrides, scene)
        overrides.update(scene.render, resolution_x=size[0], resolution_y=size[1])
        # An open shutter would look ahead of a simulation that is not baked.
        overrides.update(scene.render, engine="CYCLES", use_motion_blur=False)
        overrides.update(scene.render, use_persistent_data=True)
        _use_few_samples(overrides, scene.cycles, samples)
        yield


def _use_few_samples(overrides: Overrides, cycles: Any, samples: int) -> None:
    import _cycles  # type: ignore[import-not-found]

    denoise = bool(_cycles.with_openimagedenoise)
    wanted = {
        "samples": samples if denoise else samples * UNDENOISED_FACTOR,
        "use_layer_samples": "IGNORE",
        "use_sample_subset": False,
        "use_adaptive_sampling": False,
        "time_limit": 0.0,
        "use_denoising": denoise,
        "denoising_prefilter": "NONE",
        "denoising_quality": "FAST",
    }
    for name, value in wanted.items():
        if hasattr(cycles, name):  # Blender 4.3 has no sample subsets
            if not cycles.is_property_set(name):
                overrides.callback(cycles.property_unset, name)
            overrides.set(cycles, name, value)
