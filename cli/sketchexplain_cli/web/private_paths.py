"""Keeping the sender's folders out of a page that may be mailed."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any


class PathHider:
    """Shortens the given paths wherever a text holds them: `/home/ann/cats` becomes `cats`.

    A path that stays below the working folder tells nothing private, and is kept. Paths that end alike keep enough of
    their folders to differ, so that two models never get one name.
    """

    def __init__(self, typed: Iterable[str]) -> None:
        paths = {text: PurePath(text) for text in typed}
        endings = Counter(ending for path in set(paths.values()) for ending in _endings(path))
        self._short: dict[str, str] = {}
        for text, path in sorted(paths.items(), key=lambda item: len(item[0]), reverse=True):
            if path.name and (path.anchor or ".." in path.parts):
                short = next((ending for ending in _endings(path) if endings[ending] == 1), str(path))
                self._short |= {text.rstrip(os.sep): short, str(path): short}

    def hidden(self, value: Any) -> Any:
        """A copy of a text, or of lists and dicts that hold texts."""
        if isinstance(value, dict):
            return {key: self.hidden(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self.hidden(inner) for inner in value]
        if not isinstance(value, str) or not ("/" in value or os.sep in value):
            return value
        if value in self._short:  # the usual case when a shell has listed thousands of pictures
            return self._short[value]
        for path, short in self._short.items():
            value = value.replace(path, short)
        return value


def _endings(path: PurePath) -> list[str]:
    """`c`, `b/c` and `a/b/c`, for `a/b/c`."""
    return [str(PurePath(*path.parts[start:])) for start in reversed(range(len(path.parts)))]
