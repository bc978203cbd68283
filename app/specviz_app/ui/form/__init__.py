"""The form that sets up the next run."""
