"""The programs with a window: the formal tasks, and the participant's own."""
