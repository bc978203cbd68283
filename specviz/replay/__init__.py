"""From (trace, cursor) to what is on screen. Needs no model and no Qt. Internal."""
