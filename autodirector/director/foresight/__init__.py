"""Predicts from the past alone, so that planned and live filming can both use it."""
