"""The local page, and the report that shares its viewer."""
