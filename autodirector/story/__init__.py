"""Turns a written story into motion: expand its actions, schedule and block them, then perform."""
