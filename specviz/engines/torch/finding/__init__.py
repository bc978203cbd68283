"""From a name to files on this machine. No torch."""
