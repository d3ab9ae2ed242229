"""Classifiers: what they can do, and how they are built, saved and loaded."""
