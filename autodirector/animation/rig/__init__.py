"""Makes sense of an unknown rig: its body's bones, their humanoid roles, its axes and its soles."""
