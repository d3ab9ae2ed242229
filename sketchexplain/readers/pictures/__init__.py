"""Pictures of drawings: clean images, photos, scans and small bitmaps."""
