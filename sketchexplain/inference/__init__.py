"""A model's answers, and how often they are right."""
