"""Plays a clip on another skeleton."""
