"""The Lessons tab, and the figures that only lessons show."""
