"""How well a sequence classifier does, rank by rank."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pseudocount.classify.evaluation import Evaluation, Outcomes, truth_of
from pseudocount.classify.sequence.model import DEFAULT_CONFIDENCE, Placements, SequenceModel
from pseudocount.classify.sequence.scorer import Matches
from pseudocount.classify.sequence.tree import MAX_RANKS
from pseudocount.classify.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.files.sequences import Records


@dataclass
class RankEvaluation(Evaluation):
    """The usual figures are for the whole lineage; these are for calls at `confidence`."""

    confidence: float = DEFAULT_CONFIDENCE
    _ranks: Ints = field(default_factory=lambda: np.zeros((4, MAX_RANKS), np.int64))
    _to_the_end: Ints = field(default_factory=lambda: np.zeros(2, np.int64))

    def add_reads(self, model: SequenceModel, reads: Records, lineages: pa.Array) -> None:
        tree = model.scorer.tree
        truth = truth_of(lineages, pa.array([";".join(names) for names in tree.lineages]))

        def judge(rows: slice, matches: Matches, scores: Floats) -> tuple[Ints | Floats, ...]:
            return *model.placing(matches, scores), Outcomes.of(scores, truth[rows]).log_truth

        taxa, confidences, log_truth = map(
            np.concatenate, zip(*model.scored(reads, judge), strict=True)
        )
        placed = Placements(taxa, confidences)
        whole, called = placed.depths(0), placed.depths(self.confidence)
        names = model.names(taxa, whole)
        self.add(lineages, pa.array(names), Outcomes(taxa, placed.at(whole), log_truth))
        for true, name, depth, full in zip(lineages.to_pylist(), names, called, whole, strict=True):
            ours, theirs = name.split(";")[:full], true.split(";")
            shared = next(
                (rank for rank, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b),
                min(full, len(theirs)),
            )
            for tally, reach in zip(
                self._ranks,
                (len(theirs), shared, min(depth, len(theirs)), min(depth, shared)),
                strict=True,
            ):
                tally[:reach] += 1
            if 0 < depth == full:
                self._to_the_end += (1, name == true)

    def figures(self) -> dict[str, float]:
        called, right = self._to_the_end
        return super().figures() | {
            "confidence": self.confidence,
            "called": called / self.pairs.total(),
            "right_when_called": right / called if called else np.nan,
        }

    def by_rank(self) -> pa.Table:
        """Over the reads whose true lineage reaches each rank."""
        rows, right, called, right_calls = self._ranks[:, self._ranks[0] > 0]
        return pa.table(
            {
                "rank": np.arange(len(rows)) + 1,
                "rows": rows,
                "accuracy": right / rows,
                "called": called / rows,
                "right_when_called": right_calls / np.where(called, called, np.nan),
            }
        )
