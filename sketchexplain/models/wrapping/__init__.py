"""Anyone's model as a classifier. The model is used as it is and left as it was."""
