"""Renders the edit: contact sheets, playblasts, final frames and movies."""
