"""Walkable ground and free air, and routes through them. A ground point is x + iy, in metres."""
