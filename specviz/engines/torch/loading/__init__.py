"""From files to a checked plan, and then to weights in memory."""
