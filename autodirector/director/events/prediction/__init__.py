"""Predicts landings and collisions from past frames alone, for offline and live filming."""
