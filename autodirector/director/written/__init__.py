"""Realises written shots, with the scouting, operating and editing that the director uses."""
