"""Finding what a model has wrongly learnt. The checks themselves are plugins."""
