"""What scripts call. Each function reads, decides and writes; bad input raises `UserError`."""

from ..model.errors import UserError
from ..model.shots import Film, Shot
from .filming import clear, direct, directing, preview, previewing, stored_film

__all__ = [
    "Film",
    "Shot",
    "UserError",
    "clear",
    "direct",
    "directing",
    "preview",
    "previewing",
    "stored_film",
]
