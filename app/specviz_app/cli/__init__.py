"""The commands that need no window. The commands are public; this code is internal."""
