"""The models that the server offers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sketchexplain as sx

_POLL_SECONDS = 0.02


class Shelf:
    """The models named at the start, then the bundled ones. A request can name no other."""

    def __init__(self, extra_models: Sequence[str]) -> None:
        self._bundled = {name: sx.load_model(f"bundled:{name}") for name in sx.bundled_models()}
        self.models: dict[str, sx.Classifier] = {name: sx.load_model(name) for name in extra_models}
        self.models |= {name: model for name, model in self._bundled.items() if name not in self.models}
        self._lock = threading.Lock()

    def model(self, name: str | None, is_picture: bool, method: sx.Explainer | None = None) -> sx.Classifier:
        """The model of that name, or for None the one that the command line would choose."""
        if name is None:
            return sx.default_model(is_picture, method, loaded=self._bundled)
        if name not in self.models:
            raise sx.unknown_name("model", name, self.models)
        return self.models[name]

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits until no other request uses a model. Methods put hooks on models, and seed torch for everyone."""
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            sx.stop_point()
        try:
            yield
        finally:
            self._lock.release()
