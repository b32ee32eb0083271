"""The built-in figure: its skeleton, body and motion, all generated and free of Blender."""
