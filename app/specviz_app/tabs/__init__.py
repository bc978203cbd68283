"""A folder for each tab of the window."""
