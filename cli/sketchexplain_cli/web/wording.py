"""Errors in the page's own words: it has fields, where the command line has flags."""

import re

import sketchexplain as sx

_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")


def sentence(error: sx.SketchExplainError) -> str:
    """The error's message, with `--step-size` written as “step size”."""
    return _FLAG.sub(lambda flag: f"“{flag[1].replace('-', ' ')}”", str(error))


def error_reply(error: sx.SketchExplainError) -> dict[str, str | None]:
    """The message, and the option that the form should point at, if one is to blame."""
    return {"error": sentence(error), "option": error.name if isinstance(error, sx.BadOption) else None}
