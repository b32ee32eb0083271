"""Recognises events from motion alone."""
