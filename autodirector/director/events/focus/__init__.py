"""Decides whom a scene should be on at each moment, as an editor marks up a script."""
