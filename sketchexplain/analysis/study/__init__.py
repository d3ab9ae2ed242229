"""The part-naming study: a questionnaire of highlighted drawings, and the scoring of its answers."""
