"""What the search needs to know about one kind of model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.wrapping.calling import Caller, ModelFailed
from sketchexplain.models.wrapping.forms import Held
from sketchexplain.models.wrapping.outputs import WrongOutput

Settings = dict[str, Any]


class Space:
    """The settings that one of the wrapping functions could be given for a model. `fixed` are the user's own."""

    wrap: Callable[..., Classifier]
    defaults: ClassVar[Settings]

    def __init__(self, held: Held, classes: Sequence[str], fixed: Settings) -> None:
        self.held, self.classes, self.fixed = held, classes, fixed
        self._callers: dict[str, Caller | None] = {}
        self.failure: SketchExplainError | None = None  # the most telling reason why the model did not run

    @property
    def has_run(self) -> bool:
        """Whether the model has taken some input of this kind."""
        return any(self._callers.values())

    def usual_starts(self) -> Iterator[list[Settings]]:
        """Groups of settings to start from, the cheapest and likeliest group first."""
        raise NotImplementedError

    def unusual_starts(self) -> Iterator[list[Settings]]:
        """The same, found by a slower scan, for a model that takes none of the usual inputs."""
        raise NotImplementedError

    def moves(self) -> list[Callable[[Settings], Iterable[Settings]]]:
        """Each move gives the changes to try in one respect, such as the pen's width."""
        raise NotImplementedError

    def simpler(self, settings: Settings) -> Iterable[Settings]:
        """Changes to make at the end unless they do clear harm."""
        return []

    def model(self, settings: Settings) -> Classifier | None:
        """A plain classifier with these settings, or None if the model does not take such input."""
        raise NotImplementedError

    def tidied(self, settings: Settings) -> Settings:
        """Without those that are the defaults anyway."""
        names = [name for name in dict.fromkeys([*self.defaults, *settings]) if name in settings]
        return {name: settings[name] for name in names if settings[name] != self.defaults.get(name)}

    def caller(self, shape: object, find: Callable[[], Caller]) -> Caller | None:
        """The way to call the model with inputs of this shape, if there is one. `find` is run once for each shape."""
        key = repr(shape)
        if key not in self._callers:
            try:
                self._callers[key] = find()
            except (ModelFailed, WrongOutput) as failure:
                self._callers[key] = None
                if self.failure is None or isinstance(failure, WrongOutput):
                    self.failure = failure
        return self._callers[key]
