"""Reads what materials reflect, emit and let through, without rendering them."""
