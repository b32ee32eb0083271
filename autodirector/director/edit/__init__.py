"""Chooses the cuts, and repairs, retakes, replays and checks the edit."""
