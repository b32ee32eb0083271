"""Validates a story, and expands its actions into trees of built-in steps."""
