"""Poses agents on their tracks: clip selection, motion matching, loops and levels of output."""
