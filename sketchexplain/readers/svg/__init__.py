"""SVG drawings: the lines that a browser shows, joined into the strokes that the person drew."""
