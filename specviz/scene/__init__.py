"""From a frame to a picture, as plain data. No Qt: the window and every export paint the same scenes."""
