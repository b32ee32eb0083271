"""Writes the edit into the scene: cameras, markers, and versions for other screens."""
