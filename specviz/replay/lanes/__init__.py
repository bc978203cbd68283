"""Several runs of one prompt, side by side."""
