"""The stroke transformer of SketchXAI."""
