"""Drawings as text: ndjson, JSON and CSV."""
