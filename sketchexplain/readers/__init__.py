"""From files and folders to sketches."""
