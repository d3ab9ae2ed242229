"""Shapley values of strokes and of segments."""
