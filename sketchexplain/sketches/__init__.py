"""Drawings, their geometry and their pictures."""
