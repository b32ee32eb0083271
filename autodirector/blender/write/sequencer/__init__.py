"""Keeps a sequencer scene's strips in step with the edit, round the artist's own changes."""
