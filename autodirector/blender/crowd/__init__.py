"""Crowds as plain Blender data, which plays and renders without the add-on."""
