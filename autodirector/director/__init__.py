"""Turns a sampled scene into a film. `offline.py` and `live/` drive the stages in the folders."""
