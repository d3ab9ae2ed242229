"""Networks that look at a picture of the sketch."""
