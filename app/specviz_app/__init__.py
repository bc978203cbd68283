"""The desktop app. All of it is internal."""
