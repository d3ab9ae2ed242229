"""Errors and notes in the page's own words: it has fields, where the command line has flags."""

import re

import sketchexplain as sx

_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")


def without_flags(message: str | sx.SketchExplainError) -> str:
    """The message, with `--step-size` written as “step size”."""
    return _FLAG.sub(lambda flag: f"“{flag[1].replace('-', ' ')}”", str(message))


def error_reply(error: sx.SketchExplainError) -> dict[str, str | None]:
    """The message, and the option that the form should point at, if one is to blame."""
    return {"error": without_flags(error), "option": error.name if isinstance(error, sx.BadOption) else None}
