"""The arithmetic of EAGLE-3, MTP and DFlash, and how each is checked and loaded."""
