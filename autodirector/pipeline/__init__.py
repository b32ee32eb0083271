"""Batches and farms: what there is to do, the processes that do it, and how it went."""
