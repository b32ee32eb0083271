"""Diagrams of a film as SVG: the floor plan and the timeline."""
