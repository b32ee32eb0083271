"""Reads an editor's cut list, as an EDL, OpenTimelineIO or CSV, into the shots of a plan."""
