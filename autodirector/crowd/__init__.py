"""Crowds in plain Python: spawn agents, simulate their tracks, and animate them."""
