"""The search for the preprocessing that a user's model was trained with."""
