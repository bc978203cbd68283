"""What every scene is built from: a canvas, wrapped text, charts, motion and SVG."""
