"""What scripts call. Each function reads, decides and writes; bad input raises `UserError`."""

from ..model.errors import UserError
from ..model.plan import Fragment, Framed, Movement, Plan, PlannedShot
from ..model.shots import Film, Happening, Screening, Shot
from ..model.story import ScheduledAction, StagedStory, Story
from ..model.tracks import Crowd
from ..motion.edits import Transition
from .clips import (
    ClipSet,
    Joined,
    join,
    joining,
    listing_transitions,
    preview_transition,
    previewing_transition,
    transitions,
)
from .crowds import clear_crowd, populate, populating, stored_recipe
from .filming import (
    analyse,
    analysing,
    clear,
    direct,
    directing,
    stored_film,
    timeline,
)
from .handoff import preview, previewing
from .plans import plan_text, read_plan, stored_plan, write_plan
from .stories import clear_story, read_story, stage_story, staging_story, stored_story

__all__ = [
    "ClipSet",
    "Crowd",
    "Film",
    "Fragment",
    "Framed",
    "Happening",
    "Joined",
    "Movement",
    "Plan",
    "PlannedShot",
    "ScheduledAction",
    "Screening",
    "Shot",
    "StagedStory",
    "Story",
    "Transition",
    "UserError",
    "analyse",
    "analysing",
    "clear",
    "clear_crowd",
    "clear_story",
    "direct",
    "directing",
    "join",
    "joining",
    "listing_transitions",
    "plan_text",
    "populate",
    "populating",
    "preview",
    "preview_transition",
    "previewing",
    "previewing_transition",
    "read_plan",
    "read_story",
    "stage_story",
    "staging_story",
    "stored_film",
    "stored_plan",
    "stored_recipe",
    "stored_story",
    "timeline",
    "transitions",
    "write_plan",
]
