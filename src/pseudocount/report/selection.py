"""The answer of `curve` on several columns, in words."""

from abc import abstractmethod
from typing import Any, TypeVar

import pyarrow as pa

from pseudocount import formats
from pseudocount.curves.selection import Candidates, Selection
from pseudocount.formats import listed, number, probability, shortened
from pseudocount.io.lookalikes import lookalikes
from pseudocount.report.base import ResultReport, Summary, Table
from pseudocount.report.plots.curve import draw_selection

S = TypeVar("S", bound=Candidates)

_SHOWN_SUBSETS = 5
_CLEAR = 0.95


def _names_of(columns: list[str], most: int = 6) -> str:
    return listed([shortened(name, 30) for name in columns], most=most)


class SubsetsReport(ResultReport[S]):
    """Which columns belong. Each likelihood adds its table of terms, and what that means."""

    @property
    @abstractmethod
    def _subject(self) -> str: ...

    @abstractmethod
    def terms(self) -> Table: ...

    @abstractmethod
    def term_notes(self) -> list[str]: ...

    @property
    def sentence(self) -> str:
        found = self.result
        y, best = shortened(self._subject), found.subsets[0]
        if len(found.predictors) == 1:
            name, chance = shortened(found.predictors[0].name), probability(found.inclusion[0])
            return f"The probability that {y} differs by {name} is {chance}."
        described = _names_of(best["columns"]) if best["columns"] else "none of the columns"
        chance = probability(best["probability"])
        text = f"The likeliest model of {y} uses {described}, with probability {chance}."
        doubtful = [
            f"{shortened(each.name, 30)} ({probability(share)})"
            for each, share in zip(found.predictors, found.inclusion, strict=True)
            if 1 - _CLEAR < share < _CLEAR
        ]
        if doubtful:
            verb = "belongs" if len(doubtful) == 1 else "belong"
            text += f" It is not settled whether {listed(doubtful)} {verb}."
        return text

    def cautions(self) -> list[str]:
        found, cautions = self.result, []
        if found.unvarying:
            names = _names_of(found.unvarying, 20)
            cautions.append(f"A constant column can explain nothing: {names}.")
        for columns, exact in found.overlaps:
            how = "duplicate" if exact else "nearly duplicate"
            cautions.append(
                f"Columns {_names_of(columns, 20)} {how} each other, wholly or in part, so the "
                "data may not tell their effects apart. Consider leaving one out."
            )
        for predictor in found.predictors:
            labels = [predictor.baseline, *predictor.labels]
            if predictor.labels and (remark := lookalikes(pa.array(labels))):
                cautions.append(f"In column {predictor.name!r}, {remark}. They were kept apart.")
        return cautions

    def summary(self, most_rows: int) -> Summary:
        found, notes = self.result, self.term_notes()
        likeliest = found.subsets[:_SHOWN_SUBSETS]
        subsets = {"columns": [_names_of(each["columns"] or ["(none)"]) for each in likeliest]}
        if "r_squared" in likeliest[0]:
            subsets["R²"] = [f"{each['r_squared']:.3f}" for each in likeliest]
        subsets["probability"] = [probability(each["probability"]) for each in likeliest]
        if baselines := [f"{p.name}={p.baseline}" for p in found.predictors if p.labels]:
            notes.append(f"Labels are compared with {_names_of(baselines, 20)}.")
        notes.append(formats.rows_note(self.result.rows, self.result.left_out))
        if gaps := [f"{count:,} in {shortened(n, 30)}" for n, count in found.missing.items()]:
            notes.append(f"Missing cells: {listed(gaps, most=21)}.")
        return Summary(
            f"Columns that predict {self._subject}",
            self.sentence,
            [self.terms(), Table(subsets, ["columns"], "The likeliest subsets:")],
            str(self.result.prior),
            notes,
        )

    def fields(self) -> dict[str, Any]:
        found = self.result
        return super().fields() | {
            "terms": self.table,
            "constant": found.constant,
            "subsets": found.subsets,
            "duplicates": [each._asdict() for each in found.overlaps],
            "missing": found.missing,
            "cautions": self.cautions(),
        }


class SelectionReport(SubsetsReport[Selection]):
    def figure(self) -> Any:
        return draw_selection(self.result)

    @property
    def _subject(self) -> str:
        return self.result.y

    def cautions(self) -> list[str]:
        result, found = self.result, super().cautions()
        if result.is_exact:
            found.append(
                f"{shortened(result.y)} is explained exactly by "
                f"{_names_of(result.subsets[0]['columns'], 20)}. Was one computed from the other?"
            )
        if sum(each.width for each in result.predictors) > result.rows - 2:
            found.append(
                f"With {result.rows} rows, only subsets of up to "
                f"{formats.counted(result.rows - 2, 'coefficient')} could be weighed."
            )
        return found

    def terms(self) -> Table:
        rows = self.table.to_pylist()
        estimates = [*rows, self.result.constant]
        terms = {
            "term": [*(shortened(row["term"], 30) for row in rows), "constant"],
            "probability": [*(probability(row["probability"]) for row in rows), ""],
            **{f: [number(row[f], 4) for row in estimates] for f in ("mean", "lower", "upper")},
        }
        return Table(terms, ["term"])

    def term_notes(self) -> list[str]:
        return [
            f"Coefficients and their {formats.mass_label(self.result.coverage.mass)} intervals are "
            "averaged over the subsets, as 0 where a column is left out."
        ]
