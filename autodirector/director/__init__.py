"""The decisions: what happens, who to film, from where, and when to cut."""
