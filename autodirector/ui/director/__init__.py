"""The Direct, Shots, Events, Check, and Preview and Export panels, with their operators."""

from ..registration import classes_in
from . import check_panel, direct_panel, events_panel, export_panel, shot_operators, shots_panel

CLASSES = tuple(
    classes_in(shot_operators, direct_panel, shots_panel, events_panel, check_panel, export_panel)
)
