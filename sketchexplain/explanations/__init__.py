"""What a method finds, and how that is saved and drawn."""
