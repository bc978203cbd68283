"""What a frame says, in words."""
