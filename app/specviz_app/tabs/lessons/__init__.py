"""The Lessons tab. Importing this does not import Qt."""
