"""Where river is installed, the online classifiers are its classifiers too.

They inherit from its `Base`, and register with its `Classifier`. To inherit from that would bring
in a method, `_more_tags`, that scikit-learn forbids.
"""

from copy import deepcopy
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import BaseEstimator, clone

if TYPE_CHECKING or not find_spec("river"):
    Base = Classifier = object
else:
    from river.base import Base, Classifier


class RiverClassifier(BaseEstimator, Base):  # type: ignore[misc, valid-type]
    """What both libraries define is scikit-learn's. The rest is what river asks of a classifier."""

    _supervised = True
    _multiclass = True

    @property
    def _tags(self) -> set[str]:
        return set()

    def _unit_test_skips(self) -> set[str]:
        return set()

    def _get_params(self) -> dict[str, Any]:
        """River takes any tuple for a nested estimator, and fails on an empty one."""
        return {name: [] if _is_empty(each) else each for name, each in self.get_params().items()}

    def __str__(self) -> str:
        return repr(self)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A copy with the same parameters, unfitted unless `include_attributes`, as in river."""
        twin: Self = deepcopy(self) if include_attributes else clone(self)
        twin.set_params(**(new_params or {}))
        return twin


def _is_empty(value: object) -> bool:
    return isinstance(value, tuple) and not value


if not TYPE_CHECKING and Classifier is not object:
    Classifier.register(RiverClassifier)
