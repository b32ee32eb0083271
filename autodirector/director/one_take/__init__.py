"""Plans one continuous travelling shot: whom it follows when, and its path through the set."""
