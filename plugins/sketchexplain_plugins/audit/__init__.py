"""The built-in checks of `sketchexplain audit`."""
