"""The built-in explainers. Each is registered through an entry point, as anyone's would be."""
