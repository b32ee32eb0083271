"""Finds transitions between clips, and searches them for longer motion (Kovar's motion graphs)."""
