"""Behaviour trees, ticked over many agents at once. Camera idioms are written in them."""
