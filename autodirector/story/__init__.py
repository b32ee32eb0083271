"""Turns a written story into motion: expand, block, perform. `staging.py` runs the stages."""
