"""One decision from all the metrics: the arm to take, or why there is none yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from pseudocount.experiments.compare import Comparison
from pseudocount.experiments.standings import BETTER, HIGHER, LOWER, UNDECIDED, WITHIN_MARGIN, WORSE
from pseudocount.metrics.metric import GOAL, GUARDRAIL


class Outcome(Enum):
    CHOOSE = auto()
    KEEP = auto()
    ANY_WILL_DO = auto()
    TRADE_OFF = auto()
    MARGIN_OPEN = auto()
    DIRECTION_NEEDED = auto()
    OPEN = auto()


@dataclass
class Case:
    """For and against one variant: the metrics that each list names."""

    arm: str
    gains: list[Comparison] = field(default_factory=list)
    harms: list[Comparison] = field(default_factory=list)
    open_goals: list[Comparison] = field(default_factory=list)
    open_margins: list[Comparison] = field(default_factory=list)
    """Guardrails that may yet be worse by more than their margin."""
    within_margins: list[Comparison] = field(default_factory=list)
    """Guardrails that are no worse than their margin allows. They are no obstacle."""
    moved: list[Comparison] = field(default_factory=list)
    """Guardrails that moved, with nothing to say whether for better or worse."""

    @property
    def outcome(self) -> Outcome:
        """If this were the only variant."""
        if self.gains:
            obstacles = {
                Outcome.TRADE_OFF: self.harms,
                Outcome.DIRECTION_NEEDED: self.moved,
                Outcome.MARGIN_OPEN: self.open_margins,
            }
            return next((kind for kind, found in obstacles.items() if found), Outcome.CHOOSE)
        if self.harms:
            return Outcome.KEEP
        return Outcome.OPEN if self.open_goals or self.moved else Outcome.ANY_WILL_DO


_PRECEDENCE = [
    *(Outcome.CHOOSE, Outcome.MARGIN_OPEN, Outcome.DIRECTION_NEEDED, Outcome.TRADE_OFF),
    *(Outcome.OPEN, Outcome.KEEP, Outcome.ANY_WILL_DO),
]


@dataclass(frozen=True)
class Choice:
    control: str
    cases: Sequence[Case]
    """The strongest first."""

    @classmethod
    def among(cls, comparisons: Sequence[Comparison]) -> "Choice":
        """Of variants that all qualify, the one likeliest to be best on the goals is first."""
        cases = [_case(arm, comparisons) for arm in comparisons[0].variants]
        goals = [each for each in comparisons if each.endpoint.role == GOAL]

        def weakness(case: Case) -> tuple[int, float]:
            chances = sum(each.row(case.arm)["prob_best"] for each in goals)
            return _PRECEDENCE.index(case.outcome), -chances

        return cls(comparisons[0].control, sorted(cases, key=weakness))

    @property
    def outcome(self) -> Outcome:
        return self.cases[0].outcome

    @property
    def arm(self) -> str | None:
        return {Outcome.CHOOSE: self.cases[0].arm, Outcome.KEEP: self.control}.get(self.outcome)

    def arms(self, outcome: Outcome) -> list[str]:
        return [case.arm for case in self.cases if case.outcome == outcome]


def _case(arm: str, comparisons: Sequence[Comparison]) -> Case:
    case = Case(arm)
    for each in comparisons:
        lists = {}
        if each.endpoint.role == GOAL:
            lists = {BETTER: case.gains, WORSE: case.harms, UNDECIDED: case.open_goals}
        elif each.endpoint.role == GUARDRAIL:
            lists = {WORSE: case.harms, HIGHER: case.moved, LOWER: case.moved}
            if each.endpoint.margin is not None:
                lists |= {UNDECIDED: case.open_margins, WITHIN_MARGIN: case.within_margins}
        if (decision := each.row(arm)["decision"]) in lists:
            lists[decision].append(each)
    return case
