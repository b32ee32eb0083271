"""Draws Workbench's picture of plain meshes in one pass, for machines with no graphics card.

Workbench's passes over the whole picture are most of its time there. What this cannot draw, such
as textures, glass and hair, is left to Workbench.
"""
