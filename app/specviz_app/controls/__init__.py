"""The widgets with which a user sets up and drives a run."""
