"""Everything that can decode a prompt, behind one interface. Internal."""
