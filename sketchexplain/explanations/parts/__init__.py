"""The kinds of finding that an explanation holds."""
