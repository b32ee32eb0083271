"""The action as a whole: its subjects, how much each matters when, and the points that show it."""
