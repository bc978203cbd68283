"""Every draft at every k over a set of prompts, and the verdict on which to deploy."""
