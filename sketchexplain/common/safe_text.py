"""Users' labels and file names, made harmless for the place that they go to."""

import re


def safe_name(text: str) -> str:
    """Any label as a short, harmless piece of a file name."""
    return re.sub(r"[^\w+]+", "-", text).strip("-")[:40] or "sketch"


def spreadsheet_safe(cell: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula."""
    if not isinstance(cell, str):
        return cell
    text = encodable(cell)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def encodable(text: str) -> str:
    """Text that UTF-8 can hold. The bytes of a file name in another encoding become escapes."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")
