"""Everything that reads or writes Blender data."""
