"""Moves agents through the frames, and makes their tracks. Ground vectors are x + iy."""
