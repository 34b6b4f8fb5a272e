"""The checks of what a caller passes, and its conversion to what the core reads."""
