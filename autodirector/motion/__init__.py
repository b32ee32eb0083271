"""Clips on a skeleton: cleaning, retargeting, transitions, the motion graph and foot locks."""
