"""Turns an actor's timeline into poses: clips joined end to end, with layers on top."""
