"""What every classifier is: settings and stats, from which all its answers are derived."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Integral
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
import pyarrow as pa

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.data.kinds import DNA, TABLE, Examples
from pseudocount.classify.data.labels import MAX_CLASSES, Label, mistake_in, warn_of_lookalikes
from pseudocount.classify.data.origin import Origin
from pseudocount.classify.fitting.findings import described
from pseudocount.classify.fitting.tuning import Finding, Tuning
from pseudocount.classify.prediction.costs import Costs
from pseudocount.classify.prediction.explanation import Explanation
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart, never_learned
from pseudocount.classify.statistics.priors import checked_alpha
from pseudocount.classify.statistics.sample import Sample
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.errors import InputError, warn
from pseudocount.io import container, pairs
from pseudocount.io.atomic import StrPath
from pseudocount.io.batch import Batch
from pseudocount.io.seen_inputs import IF_MEANT, SeenInputs
from pseudocount.numerics.arrays import log_softmax

SHARED = "shared"
"""The field of the header that marks NAME, as against a file that holds everything."""

_MOST_UNTUNED_GROWTH = 2
"""A model that learns row by row is tuned again when its rows have grown by this factor."""


@dataclass(frozen=True)
class Settings(ABC):
    """How to count, and the priors. Two models can merge only if their settings are equal."""

    KIND: ClassVar[str]
    multi_label = False
    half_life = cast("int | None", None)

    def with_label_sets(self) -> Self:
        if "multi_label" not in {each.name for each in fields(self)}:
            raise InputError(f"A {self.KIND} model takes one label a row.")
        return replace(self, multi_label=True)  # type: ignore[call-arg]

    @abstractmethod
    def count(self, examples: Examples, cutoff: int | None = None) -> ClassStats:
        """The stats of the examples.

        With `cutoff`, their sample holds every row whose hash is below it, however many.
        """

    def aligned(self, stats: ClassStats, earlier: ClassStats) -> ClassStats:
        """Stats that were counted apart, as they must be to add to the earlier ones."""
        return stats

    @abstractmethod
    def parts(self) -> Mapping[str, type[StatsPart]]:
        """The parts that its stats have."""

    @staticmethod
    def _checked_alpha(tuned: bool, alpha: Any, default: float | str) -> float | str | None:
        if tuned and alpha is not None:
            raise InputError(
                "`model=auto` tunes its own prior. Drop `alpha=`, or choose another `model=`."
            )
        return None if tuned else checked_alpha("alpha", default if alpha is None else alpha)

    def _settle(self, **checked: Any) -> None:
        """Replace settings as given by their checked, standard forms."""
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def whole(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            f"`{name}=` must be a whole number from {least} to {most:,}, not {value!r}."
        )
    return int(value)


class Alone(NamedTuple):
    """Of a model that can predict, and not learn."""

    digest: str | None
    """That of its private file."""
    reason: str = "it was made without one"


S = TypeVar("S", bound=Settings)


@dataclass(frozen=True, eq=False)
class Classifier(ABC, Generic[S]):
    """An immutable classifier. Changes return a new one, so a refused change leaves it whole."""

    MAX_CLASSES: ClassVar[int] = MAX_CLASSES

    settings: S
    stats: ClassStats
    origin: Origin = field(default_factory=Origin)
    inherited: Tuning | None = None
    """The tuning that it was saved with, or that outlives a dropped sample."""
    seen_inputs: SeenInputs = field(default_factory=SeenInputs)
    costs: Costs = field(default_factory=Costs)
    alone: Alone | None = None
    """Set if it was read from NAME without its private file."""

    def __post_init__(self) -> None:
        if len(self.classes) > self.MAX_CLASSES:
            raise InputError(
                f"There are {len(self.classes):,} classes; the limit is {self.MAX_CLASSES:,}."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """For this release's own workers, and without the caches. Estimators use `to_bytes`."""
        remembered = self.seen_inputs, self.costs, self.alone
        return type(self), (self.settings, self.stats, self.origin, self.tuning, *remembered)

    @property
    def kind(self) -> str:
        return self.settings.KIND

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.stats.classes

    @property
    def several(self) -> bool:
        """Whether a row has any number of labels."""
        return False

    @property
    def labels(self) -> tuple[Label, ...]:
        """What `scores` has a column for."""
        return self.classes[self.several :]

    @property
    def label_rows(self) -> Counts:
        return self.stats.rows[self.several :]

    @property
    def rows(self) -> float:
        """How many it has learned."""
        return self.stats.rows[: 1 if self.several else None].sum().item()  # type: ignore[no-any-return]

    def log_probabilities(self, scores: Floats) -> Floats:
        return np.asarray(log_softmax(scores, axis=-1))

    @cached_property
    def tuning(self) -> Tuning | None:
        """None for a model that does not tune itself."""
        if "sample" not in self.stats.parts or not self.classes:
            return None
        return self.inherited or self._tune(self.stats.parts["sample"].without_reserve())

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The columns of a table that flatter its estimated accuracy."""
        return self.tuning.findings if self.kind == TABLE and self.tuning else ()

    def findings_in_words(self) -> list[str]:
        scores = self.tuning.leave_one_out if self.findings and self.tuning else None
        return described(self.findings, scores.accuracy) if scores else []

    @property
    def cutoff(self) -> int | None:
        """Every learned row whose hash is below this is in the sample."""
        return self.stats.parts["sample"].cutoff if "sample" in self.stats.parts else None

    @property
    def sample_rows(self) -> int:
        """How many training rows it keeps."""
        if not (sample := self.stats.parts.get("sample")):
            return 0
        # A row of several labels is kept once under each, and once under the first class.
        return int(np.sum(sample.classes == 0)) if self.several else len(sample.classes)

    def require_private(self) -> None:
        if self.alone:
            raise InputError(
                f"This needs the model's private file, but {self.alone.reason}. By itself the "
                "model can predict, explain and be evaluated. Put its own private file beside it, "
                "or train it again."
            )

    def prepared(self) -> Self:
        """With the work done now that the first prediction would otherwise do."""
        _ = self.tuning, self.scorer
        return self

    @property
    def counting(self) -> S:
        """The settings that count further rows as its own were."""
        return self.settings

    def learning(self, examples: Examples) -> Self:
        """With these rows too, which come after its own."""
        return self.updated(self.counting.count(examples))

    def updated(self, stats: ClassStats) -> Self:
        if self.cutoff == 0 and (new := [c for c in stats.classes if c not in self.classes]):
            warn(
                f"The model kept no training rows, so it cannot be tuned for the new class "
                f"{new[0]!r}, and will miss it more often than a fresh fit would. "
                "Retrain it if you can."
            )
        return self._with(self.stats + stats)

    def with_costs(self, given: Any, *, any_labels: bool = False) -> Self:
        """With these costs over its own. With `any_labels` they may be of classes yet to come."""
        if not (costs := Costs.of(given, None if any_labels else self.labels)):
            return self
        if self.several or self.kind == DNA:
            raise InputError("`cost=` is for texts and tables with one label a row.")
        model = object.__new__(type(self))
        vars(model).update(vars(self), costs=self.costs | costs)  # with all that it has worked out
        return model

    def with_fingerprints(self, inputs: Iterable[int]) -> Self:
        """Knowing that it has learned the inputs with these fingerprints."""
        return replace(self, seen_inputs=self.seen_inputs.plus(inputs))

    def with_classes(self, classes: Iterable[Label]) -> Self:
        self.require_private()
        return self._with(self.stats.with_classes(classes))

    def forgetting(self, counted: ClassStats, inputs: Iterable[int] = ()) -> Self:
        """Without some rows, which must have been counted with this model's `cutoff`.

        The `inputs` that they came from can then be learned again.
        """
        left = self._with(self.stats - counted)
        seen = self.seen_inputs.minus(inputs) if left.rows else SeenInputs()
        left = replace(left, seen_inputs=seen)
        if fault := left._fault():
            raise never_learned(fault)
        if left.inherited:
            return replace(left, inherited=left._pruned(left.inherited))
        if "sample" in left.stats.parts and left.stats.parts["sample"].is_spent:
            warn(
                "Forgetting has used up the reserve of rows for tuning. The counts are exact, but "
                "the model now tunes on fewer rows than a fresh fit would, so their predictions "
                "can differ a little."
            )
        return left

    def _pruned(self, tuning: Tuning) -> Tuning:
        """A tuning that outlives its sample, less any trace of terms that were forgotten."""
        return tuning

    def _diluted(self, tuning: Tuning, share: float) -> Tuning:
        """A tuning that outlives its sample, once these rows are only a share of all."""
        return tuning

    @property
    def needed(self) -> tuple[str, ...]:
        """The inputs that take part in a prediction."""
        return self.origin.inputs

    def refuse_overlap(self, other: "Classifier[Any]") -> None:
        """Refuse a model that shares an input with this one."""
        if set(self._inputs_held()) & set(other._inputs_held()):
            raise InputError(
                "The models have learned the same input, or one is already part of the other, so "
                f"those rows would count twice. {IF_MEANT}"
            )

    def _inputs_held(self) -> tuple[int, ...]:
        """A model that remembers none of its inputs is itself one, known by its counts."""
        if self.seen_inputs.numbers or not self.rows:
            return self.seen_inputs.numbers
        digest = hashlib.sha256(repr(self.classes).encode())
        for array in self.stats.arrays().values():
            digest.update(array.tobytes())
        return (int.from_bytes(digest.digest()[:8]),)

    def merged(self, other: "Classifier[Any]") -> Self:
        self.require_private()
        other.require_private()
        if other.kind != self.kind:
            raise InputError(f"A {self.kind} model cannot merge with a {other.kind} model.")
        for each in fields(self.settings):
            ours = getattr(self.settings, each.name)
            theirs = getattr(other.settings, each.name)
            if each.compare and ours != theirs:
                if isinstance(ours, tuple) and isinstance(theirs, tuple):
                    ours, theirs = sorted({*ours} - {*theirs})[:3], sorted({*theirs} - {*ours})[:3]
                raise InputError(
                    f"The models differ in {each.name} ({ours!r:.80} and {theirs!r:.80}). "
                    "Only models trained with the same settings can merge."
                )
        larger = other if other.stats.rows.sum() > self.stats.rows.sum() else self
        origin = replace(self.origin, version=min(self.origin.version, other.origin.version))
        seen = SeenInputs(self._inputs_held()).plus(other._inputs_held())
        both = self._with(self.stats + other.stats, larger)
        return replace(both, origin=origin, seen_inputs=seen, costs=self.costs.merged(other.costs))

    def _with(self, stats: ClassStats, tuned: "Classifier[Any] | None" = None) -> Self:
        dropped = "sample" in stats.parts and not stats.parts["sample"].cutoff
        tuned = tuned or self
        tuning = tuned.tuning if dropped else None
        if tuning and stats.rows.sum() > tuned.stats.rows.sum():
            if stats.rows.sum() > _MOST_UNTUNED_GROWTH * tuned.stats.rows.sum():
                raise InputError(
                    "The model was saved without the rows that it tunes on, so it would learn "
                    f"little from so many more than its own {tuned.rows:,.0f}. Train it again on "
                    "all the rows."
                )
            tuning = tuned._diluted(tuning, float(tuned.stats.rows.sum() / stats.rows.sum()))
        return replace(self, stats=stats, inherited=tuning)

    @property
    def alpha(self) -> float | None:
        """A textbook model's pseudocount, given or learned."""
        return None

    def column_types(self) -> dict[str, tuple[str, int]]:
        """For a table, each column's type and missing cells, in the order of the training data."""
        return {}

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        """For each of a table's columns of dates, what turns its texts into seconds."""
        return {}

    def label_mistake(self) -> str | None:
        """Why its classes are probably not what the user meant to train on."""
        return mistake_in(self.classes, self.stats.rows)

    def warn_of_slips(self, thorough: bool = True) -> None:
        """Say what in its labels and inputs the user probably did not mean."""
        warn_of_lookalikes(self.labels)
        if self.rows < 2 * len(self.labels) and self.stats.rows.dtype.kind == "f":
            warn(
                f"A row counts as many times as its weight, and the weights add up to only "
                f"{self.rows:.3g}. Scale them to average 1."
            )
        for message in self.input_warnings() or (self.label_warnings() if thorough else []):
            warn(message)

    def label_warnings(self) -> list[str]:
        """What a search for mislabelled rows finds, if this kind makes one. It is slow."""
        return []

    @abstractmethod
    def input_warnings(self) -> list[str]:
        """What the user should know about how the inputs were taken."""

    def require_classes(self) -> None:
        if not self.classes:
            raise InputError("The model has forgotten every row. Update it first.")

    def save(self, path: StrPath, private: bool = True) -> None:
        """Write NAME, and with `private` what learning needs beside it."""
        model = self.shareable()
        if self.alone and not private:
            model = replace(model, alone=self.alone._replace(digest=None))
        whole = model._packed if private and not self.alone else None
        pairs.save(path, self.kind, model.shared_content, whole)

    def shareable(self) -> Self:
        """As it must be before NAME is made of it."""
        return self

    def shared_content(self) -> pairs.Content:
        """What NAME holds: what predicts, and no training row."""
        header, arrays = self._shared()
        return header | {SHARED: True, pairs.DIGEST: self.alone and self.alone.digest}, arrays

    def _shared(self) -> pairs.Content:
        parts = {**self.stats.parts, "sample": self.stats.parts["sample"].empty(cutoff=0)}
        return self._content(replace(self.stats, parts=parts), self.tuning)

    def to_bytes(self) -> bytes:
        """All that it holds, as the content of one model file."""
        content = self.shared_content() if self.alone else self._packed()
        return container.to_bytes(self.kind, *content)

    def _packed(self) -> pairs.Content:
        header, arrays = self._content(self.stats, self.tuning)
        return header, arrays | self.seen_inputs.arrays()

    def _content(self, stats: ClassStats, tuning: Tuning | None) -> pairs.Content:
        header = {
            "settings": asdict(self.settings),
            "origin": asdict(self.origin),
            "classes": self.classes,
            "costs": self.costs.by_label,
            "heaviest": stats.heaviest,
            "signs": stats.signs,
            "tuning": tuning and tuning.header(),
        }
        arrays = stats.arrays() | (tuning.arrays() if tuning else {})
        return header, arrays

    @classmethod
    def from_saved(cls, settings: S, saved: container.Saved) -> Self:
        origin = Origin.from_saved(saved)
        model = cls(settings, ClassStats.from_saved(saved, settings.parts()), origin)
        model = replace(
            model,
            seen_inputs=SeenInputs.from_saved(saved),
            costs=Costs.of(saved.header.get("costs")),
        )
        fault = model._fault() or model._damage()
        container.require(not fault, str(fault))
        return replace(model, inherited=saved.header["tuning"] and model._read_tuning(saved))

    @abstractmethod
    def _fault(self) -> str | None:
        """What is impossible about the stats as a whole, if anything."""

    @abstractmethod
    def _damage(self) -> str | None:
        """What only a damaged file could hold, if anything."""

    @cached_property
    @abstractmethod
    def scorer(self) -> Any: ...

    @abstractmethod
    def _tune(self, sample: Sample) -> Tuning: ...

    @abstractmethod
    def _read_tuning(self, saved: container.Saved) -> Tuning: ...

    @abstractmethod
    def scores(self, inputs: Batch) -> Floats:
        """Rows × classes of log probabilities, each row up to a constant."""

    @abstractmethod
    def explain(self, inputs: Batch, label: Label | None = None) -> Explanation:
        """For the one row in `inputs`, and its leading class unless a `label` is named."""

    @abstractmethod
    def top_terms(self, top: int) -> pa.Table:
        """Each class's most telling terms."""

    @abstractmethod
    def size(self) -> dict[str, int]:
        """How many of each kind of term it knows."""
