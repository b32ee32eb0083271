"""From raw motion on any rig to clean, labelled clips on a character's skeleton."""
