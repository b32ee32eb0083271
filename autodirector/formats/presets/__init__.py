"""Presets: where they are kept, how they inherit, their fields, reader and text editing."""
