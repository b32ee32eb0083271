"""Turns raw motion into a clean clip on its own skeleton, with root motion, contacts and labels."""
