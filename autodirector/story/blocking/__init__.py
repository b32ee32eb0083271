"""Schedules the steps and blocks them: who is where, playing which clip, on which frames."""
