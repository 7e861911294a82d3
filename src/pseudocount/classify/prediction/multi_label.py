"""A classifier whose rows have any number of labels. Its scores are each label's own log odds."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
import scipy

from pseudocount.classify.data.label_sets import EVERY_ROW
from pseudocount.classify.data.labels import Label, mistake_in, place_of
from pseudocount.classify.fitting.logistic import share_logits
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.explanation import Explanation
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.io.batch import Batch


class MultiLabelClassifier(BlockClassifier):
    @property
    def several(self) -> bool:
        return True

    @cached_property
    def _slopes(self) -> Floats:
        assert self.tuning
        return 1 + self.tuning.for_classes("stretch", self.classes)[1:]

    def _contrasts(self, evidence: Floats) -> Floats:
        return (evidence[..., 1:] - evidence[..., :1]) * self._slopes

    def scores_from_evidence(self, evidence: Floats, log_shares: Floats) -> Floats:
        return self._contrasts(evidence) + share_logits(log_shares)

    def log_probabilities(self, scores: Floats) -> Floats:
        return np.asarray(scipy.special.log_expit(scores))

    def explain(self, inputs: Batch, label: Label | None = None) -> Explanation:
        baseline, terms = self._terms(inputs)
        at = self.scores(inputs).argmax() if label is None else place_of(label, self.labels)
        found = Explanation.of(
            [name := self.labels[at], f"not {name}"],
            np.array([self.scores_from_evidence(baseline, self.log_shares)[0, at], 0]),
            ((term, np.array([self._contrasts(each)[at], 0])) for term, each in terms),
            name,
        )
        return replace(found, nearest=self._nearest(inputs))

    def _ranked_terms(self, top: int) -> pa.Table:
        terms = super()._ranked_terms(top)
        return terms.filter(arrow.not_equal(terms["label"], EVERY_ROW))

    def label_mistake(self) -> str | None:
        if not self.labels:
            return "No row has a label. Check `label=`."
        return mistake_in(self.labels, self.label_rows) if len(self.labels) > 1 else None

    def _fault(self) -> str | None:
        rows = self.stats.rows
        if self.classes and (self.classes[0] != EVERY_ROW or rows.max() > rows[0]):
            return "a label would have more rows than there are"
        return super()._fault()
