"""Opening the pickles of earlier releases, which name each class by the module that it was in.

Two import finders answer for the modules in the tables here, and for no others. One makes a module
that has gone, on demand. The other lets a module that is still there hand out the classes that it
has lost. So moving a class takes a line in a table, and leaves no stub behind.

This is imported at start-up, so it imports next to nothing.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_PACKAGE = "pseudocount."

MOVED_MODULES = {
    # From 0.1.0.
    "analysis.monte_carlo": "inference.monte_carlo",
    "analysis.planning": "inference.planning",
    "analysis.polynomial": "curves.polynomial",
    "classify.counts": "classify.statistics.term_counts",
    "classify.sequence.model": "classify.dna.model",
    "classify.sequence.profiles": "classify.dna.profiles",
    "classify.sequence.settings": "classify.dna.settings",
    "classify.stats": "classify.statistics.class_stats",
    "classify.table.model": "classify.prediction.blocks",
    "classify.table.moments": "classify.features.columns.power_sums",
    "classify.table.settings": "classify.prediction.settings",
    "classify.text.model": "classify.prediction.blocks",
    "classify.text.settings": "classify.prediction.settings",
    "classify.text.terms": "classify.features.text.terms",
    "frames": "api.answers",
    # From 0.2.0.
    "classify.blocks": "classify.prediction.blocks",
    "classify.class_stats": "classify.statistics.class_stats",
    "classify.explanation": "classify.prediction.explanation",
    "classify.gaussian": "classify.statistics.gaussian",
    "classify.model": "classify.data.origin",
    "classify.multi_label": "classify.prediction.multi_label",
    "classify.sample": "classify.statistics.sample",
    "classify.settings": "classify.prediction.settings",
    "classify.term_counts": "classify.statistics.term_counts",
    "classify.textbook": "classify.statistics.textbook",
    "classify.tuning": "classify.fitting.tuning",
    "classify.weights": "classify.statistics.weights",
}

RENAMED_CLASSES = {
    ("analysis.polynomial", "_ZellnerSiow"): "ZellnerSiowFits",
    ("classify.counts", "Counts"): "TermCounts",
    ("classify.sequence.model", "SequenceModel"): "DnaClassifier",
    ("classify.stats", "Stats"): "ClassStats",
    ("classify.table.model", "TableModel"): "BlockClassifier",
    ("classify.table.moments", "Moments"): "PowerSums",
    ("classify.text.model", "TextModel"): "BlockClassifier",
    ("curves.polynomial", "_ZellnerSiow"): "ZellnerSiowFits",
}

REPORT_CLASSES = {
    # From 0.1.0.
    "analysis.answers": ["Coverage"],
    "analysis.columns": ["Columns"],
    "analysis.comparison": ["Comparison"],
    "analysis.curve": ["Curve", "CurveModel", "Points"],
    "analysis.priors": ["Prior"],
    "analysis.rates": ["Rates"],
    "analysis.standings": ["Findings"],
    # From 0.2.0.
    "changepoints.changes": ["Changes"],
    "changepoints.fitting": ["Fitted"],
    "changepoints.partitions": ["Partitions"],
    "changepoints.scales": ["Chances", "Intensities", "Levels"],
    "changepoints.series": ["Series"],
    "classify.audit": ["Findings"],
    "classify.evaluation": ["Scores"],
    "classify.prediction_sets": ["PredictionSets", "SetCoverage"],
    "classify.thresholds": ["Ranking"],
    "curves.curve": ["Curve", "CurveModel", "Points"],
    "experiments.caps": ["Cap", "Capped"],
    "experiments.compare": ["Comparison"],
    "experiments.design": ["Design"],
    "experiments.experiment": ["Experiment"],
    "experiments.lift_prior": ["LiftPrior"],
    "experiments.plan": ["Plan"],
    "experiments.split": ["Split"],
    "experiments.standings": ["Findings", "Rules"],
    "metrics.conversions": ["Successes", "Trials"],
    "metrics.coverage": ["Coverage"],
    "metrics.events": ["Events"],
    "metrics.grouping": ["Grouping"],
    "metrics.means": ["Guardrail", "Means"],
    "metrics.priors": ["Prior"],
    "metrics.shares": ["Shares"],
    "ranking.rates": ["Rates"],
}
"""What only the report in a pickled `Answer` holds. It is thrown away, so these are free to go."""

_LISTED = {*MOVED_MODULES, *REPORT_CLASSES, *(module for module, _ in RENAMED_CLASSES)}


class Discarded:
    """Stands in for one of `REPORT_CLASSES`. It takes any arguments and state, and keeps none."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def _keep_old_names(module: ModuleType) -> None:
    """Let a module answer for the classes that released pickles look for in it."""
    old = module.__name__.removeprefix(_PACKAGE)

    def old_class(name: str) -> object:
        if name in REPORT_CLASSES.get(old, ()):
            return Discarded
        is_moved = old in MOVED_MODULES and name.lstrip("_")[:1].isupper()
        if is_moved or (old, name) in RENAMED_CLASSES:
            home = import_module(_PACKAGE + MOVED_MODULES.get(old, old))
            return getattr(home, RENAMED_CLASSES.get((old, name), name))
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = old_class


class _GoneModules:
    """The finder and loader of the modules that have gone, and of the packages that held them."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        listed = (f"{_PACKAGE}{old}." for old in (*MOVED_MODULES, *REPORT_CLASSES))
        if name.startswith(_PACKAGE) and any(each.startswith(f"{name}.") for each in listed):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary, empty module."""

    def exec_module(self, module: ModuleType) -> None:
        _keep_old_names(module)


class _SourceWithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _keep_old_names(module)


class _RemainingModules:
    """The finder of the listed modules that still have a source file."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        old = name.removeprefix(_PACKAGE)
        if old == name or old not in _LISTED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _SourceWithOldNames(name, spec.loader.path)
        return spec


def find_old_modules() -> None:
    """The finder of gone modules comes after all the others, so that it never hides a real one."""
    sys.meta_path.insert(0, _RemainingModules())
    sys.meta_path.append(_GoneModules())


def upgrade_classifier(model: object) -> None:
    """Mend, in place, a classifier that was pickled as objects and not as a model file."""
    parts = vars(model)
    # 0.1.0 did not record the format that a model began in.
    vars(parts["origin"]).setdefault("version", 1)
    # A cache of that release's objects, which the settings will make afresh.
    vars(parts["settings"]).pop("blocks", None)
