"""The button that makes again whatever is out of date."""

from __future__ import annotations

from typing import Any

from ... import api
from ...core.progress import Work
from ..base_operators import ModalOperator

Updated = tuple[tuple[api.Fault, ...], tuple[str, ...]]


class AUTODIRECTOR_OT_update(ModalOperator):
    """Make again the crowd groups that no longer suit the scene, and film any frames added since"""

    bl_idname = "autodirector.update"
    bl_label = "Update"

    def work(self, context: Any) -> Work[Updated]:
        return api.updating(context.scene)

    def done(self, result: Updated) -> None:
        faults, warnings = result
        names = dict.fromkeys(f.camera if f.fix == "populate" else "the film" for f in faults)
        self.tell(warnings, f"Updated {', '.join(names)}" if names else "Nothing is out of date")


CLASSES = (AUTODIRECTOR_OT_update,)
