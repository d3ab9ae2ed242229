"""Plumbing that every other layer uses. It knows nothing of sketches."""
