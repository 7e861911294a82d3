"""What a classifier learned from its sample. It is saved, so that loading need not tune again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from pseudocount.classify.class_stats import positions
from pseudocount.classify.labels import Label
from pseudocount.classify.weights import Floats
from pseudocount.io.container import Arrays, Saved, require


@dataclass(frozen=True)
class LeaveOneOut:
    """How the classifier did on sampled training rows, each scored as if it were never seen."""

    rows: int
    accuracy: float
    log_loss: float

    @classmethod
    def of(cls, log_probabilities: Floats, targets: Floats) -> Self | None:
        if not len(targets):
            return None
        right = np.take_along_axis(targets, log_probabilities.argmax(axis=1)[:, None], axis=1)
        total = targets.sum()
        loss = -(targets * log_probabilities).sum() / total
        return cls(round(total), float(right.sum() / total), float(loss))


@dataclass(frozen=True)
class Tuning:
    """Named arrays of numbers. Those in `by_class` have the `classes` as their last axis."""

    classes: tuple[Label, ...]
    shared: dict[str, Floats]
    by_class: dict[str, Floats]
    features: tuple[str, ...]
    """What the rows of the regression's coefficients stand for."""
    leave_one_out: LeaveOneOut | None

    def for_classes(self, name: str, classes: tuple[Label, ...]) -> Floats:
        """An array in the order of other classes, with zeros for any that it does not know."""
        values = self.by_class[name]
        padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1))], axis=-1)
        return np.ascontiguousarray(padded[..., positions(classes, self.classes)])

    def header(self) -> dict[str, Any]:
        scores = self.leave_one_out and asdict(self.leave_one_out)
        return {"classes": self.classes, "features": self.features, "leave_one_out": scores}

    def arrays(self) -> Arrays:
        return {f"tuning.{name}": each for name, each in (self.shared | self.by_class).items()}

    @classmethod
    def from_saved(
        cls, saved: Saved, shared: Mapping[str, tuple[int | None, ...]], by_class: bool
    ) -> Self:
        """`shared` has the shapes to expect; `by_class` expects a bias and a regression too."""
        header = saved.header["tuning"]
        classes, features = tuple(header["classes"]), tuple(header["features"])
        require(all(isinstance(name, str) for name in features), "its tuning is wrong")
        require(
            len(set(features)) == len(features) and len(set(classes)) == len(classes),
            "its tuning is wrong",
        )

        def read(shapes: Mapping[str, tuple[int | None, ...]]) -> dict[str, Floats]:
            found = {
                name: saved.array(f"tuning.{name}", np.float64, *shape)
                for name, shape in shapes.items()
            }
            require(
                all(np.isfinite(each).all() for each in found.values()), "its tuning is not finite"
            )
            return found

        shapes: dict[str, tuple[int | None, ...]] = {
            "bias": (len(classes),),
            "regression": (len(features), len(classes)),
        }
        scores = header["leave_one_out"]
        scores = scores and LeaveOneOut(
            int(scores["rows"]), float(scores["accuracy"]), float(scores["log_loss"])
        )
        return cls(classes, read(shared), read(shapes if by_class else {}), features, scores)
