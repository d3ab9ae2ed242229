"""Networks that read a sketch as a sequence of points."""
