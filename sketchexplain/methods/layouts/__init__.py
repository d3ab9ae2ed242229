"""Moving strokes to change a model's answer: what SLI and counterfactuals are built from."""
