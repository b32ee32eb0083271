"""Batches and farm jobs: tasks, the worker processes that run them, and their results."""
