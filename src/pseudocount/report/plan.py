"""The answer of `plan`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from pseudocount.errors import InputError, Remark, spelled
from pseudocount.experiments.plan import Plan, Size
from pseudocount.experiments.plan_baselines import Baseline
from pseudocount.formats import compact, counted, mass_label, shortened
from pseudocount.metrics.metric import GOAL, GUARDRAIL
from pseudocount.metrics.windows import described
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.plots.power import draw_power


@dataclass(frozen=True)
class PlanReport(Report):
    plans: Sequence[Plan]
    """One for each goal."""
    baselines: Sequence[Baseline] = ()
    """Of every metric, if there were past data."""

    @cached_property
    def _at_one_look(self) -> list[Size]:
        sizes = [size for plan in self.plans if (size := plan.size(monitored=False))]
        if len(sizes) < len(self.plans):
            raise InputError("`users=` are too few to find any rise from this baseline.")
        return sizes

    @cached_property
    def _hardest(self) -> int:
        """The place of the most demanding goal."""
        return self._at_one_look.index(max(self._at_one_look, key=_demand))

    @property
    def plan(self) -> Plan:
        return self.plans[self._hardest]

    @property
    def _goals(self) -> list[Baseline]:
        return [each for each in self.baselines if each.endpoint.role == GOAL]

    @cached_property
    def sizes(self) -> tuple[Size, Size | None]:
        """For one look, and for any number. Users who do for one may be too few for more."""
        once = self._at_one_look[self._hardest]
        watched = [size for plan in self.plans if (size := plan.size(monitored=True))]
        return once, max(watched, key=_demand) if len(watched) == len(self.plans) else None

    @property
    def table(self) -> pa.Table:
        once, watched = self.sizes
        sizes = [once, watched or once]
        columns = {
            "looks": ["one", "any"],
            "users_per_arm": pa.array([each.per_arm for each in sizes], pa.int64()),
            "users": [each.users for each in sizes],
            "days": pa.array([self.plan.days(each.users) for each in sizes], pa.int64()),
        }
        if self._is_uneven:
            for at, name in enumerate(self._arm_names):
                columns[f"users_{name.replace(' ', '_')}"] = [each.by_arm[at] for each in sizes]
        if self.plan.lift is None:
            columns["smallest_lift"] = [once.lift, watched and watched.lift]
        return pa.table(columns)

    @property
    def sentence(self) -> str:
        plan, (once, watched) = self.plan, self.sizes
        ends = plan.baseline, plan.baseline * (1 + once.lift)
        before, after = (compact(each) if plan.sd else _percent(each) for each in ends)
        subject = (
            f" in {shortened(self._goals[self._hardest].endpoint.subject)}" if self._goals else ""
        )
        terms = f"with {mass_label(plan.power)} power, if you check the result once, at the end"
        if plan.lift is None:
            more = f"it is {_percent(watched.lift)}" if watched else "they are too few for any lift"
            return (
                f"With {self._users(once)}, the smallest lift that you can detect{subject} is "
                f"{_percent(once.lift)} (from {before} to {after}) {terms}. If you check as often "
                f"as you like, {more}."
            )
        return (
            f"You need {self._users(once)} to detect a change{subject} from {before} to {after} "
            f"{terms}. To check as often as you like, allow up to "
            f"{self._users(watched or once)}."
        )

    def fields(self) -> dict[str, Any]:
        plan, (once, watched) = self.plan, self.sizes
        fields: dict[str, Any] = {"sentence": self.sentence}
        for prefix, size in ("", once), ("monitored_", watched or once):
            fields |= {
                f"{prefix}users_per_arm": size.per_arm,
                f"{prefix}users": size.users,
                f"{prefix}days": plan.days(size.users),
                f"{prefix}users_by_arm": size.by_arm,
            }
        for prefix, found in ("", once), ("monitored_", watched):
            fields[f"{prefix}smallest_lift"] = found.lift if found and plan.lift is None else None
        given = "baseline", "lift", "sd", "arms", "power", "per_day", "mass", "goals", "scaled"
        fields |= {name: getattr(plan, name) for name in given}
        fields |= {"metric": None, "explained": None, "metrics": self._metrics()}
        if self._goals:
            hardest = self._goals[self._hardest]
            name = hardest.endpoint.name
            fields |= {"metric": name, "sd": hardest.sd, "explained": hardest.explained}
        return fields | {"split": [weight / sum(plan.weights) for weight in plan.weights]}

    def _metrics(self) -> list[dict[str, Any]]:
        """Each with what it would need by itself, at one look, if it is a goal."""
        sizes, rows = iter(self._at_one_look), []
        for each in self.baselines:
            size = next(sizes) if each.endpoint.role == GOAL else None
            rows.append(
                {
                    "metric": each.endpoint.name,
                    "role": each.endpoint.role,
                    "past_users": round(each.users),
                    "baseline": each.mean,
                    "sd": each.sd,
                    "explained": each.explained,
                    "users": size and size.users,
                    "lift": size and size.lift,
                }
            )
        return rows

    def _found(self) -> Table:
        found, rows = self.baselines, self._metrics()
        columns = {"metric": [shortened(each.endpoint.subject) for each in found]}
        if len(self._goals) < len(found):
            columns["role"] = [each.endpoint.role for each in found]
        columns |= {
            "past users": [compact(each.users) for each in found],
            "baseline": [(_percent if each.is_rate else compact)(each.mean) for each in found],
            "SD": [compact(each.sd) for each in found],
        }
        if any(each.endpoint.is_adjusted for each in found):
            columns["variance removed"] = [
                f"{each.explained:.0%}" if each.endpoint.is_adjusted else "" for each in found
            ]
        if len(self.plans) > 1 and self.plan.lift is None:
            columns["smallest lift"] = [_percent(r["lift"]) if r["lift"] else "" for r in rows]
        elif len(self.plans) > 1:
            columns["total users"] = [compact(r["users"]) if r["users"] else "" for r in rows]
        return Table(columns, [name for name in ("metric", "role") if name in columns])

    def figure(self) -> Any:
        return draw_power(self.plan, self.sizes[0])

    def asides(self) -> list[str]:
        found = (
            f"{shortened(each.endpoint.subject)}: baseline {compact(each.mean)}, SD "
            f"{compact(each.sd)}, variance removed {each.explained:.0%}."
            for each in self.baselines
        )
        return [self.sentence, *found]

    def summary(self, most_rows: int) -> Summary:
        plan, (once, watched) = self.plan, self.sizes
        sizes = [once, watched or once]
        numbers: dict[str, list[Any]] = {}
        if self._is_uneven:
            for at, name in enumerate(self._arm_names):
                numbers[name] = [each.by_arm[at] for each in sizes]
        elif once.per_arm:
            numbers["users per arm"] = [each.per_arm for each in sizes]
        numbers["total users"] = [each.users for each in sizes]
        if plan.per_day:
            numbers["days"] = [plan.days(each.users) for each in sizes]
        cells = {heading: list(map(compact, column)) for heading, column in numbers.items()}
        if plan.lift is None:
            cells["smallest lift"] = [_percent(each.lift) if each else "" for each in self.sizes]
        tables = [Table({"checks": ["once", "any time"], **cells}, ["checks"])]
        if self.baselines:
            tables.append(self._found())
        return Summary("Plan", self.sentence, tables, notes=list(map(spelled, self._notes())))

    def _notes(self) -> list[str]:
        plan, once = self.plan, self.sizes[0]
        shared = f", for all {plan.goals} goals together" if plan.goals > 1 else ""
        notes: list[str] = [
            Remark(
                f"The false positive rate is at most {mass_label(1 - plan.mass)}{shared}.",
                "To check repeatedly, give compare each user's rows, with `over=`. Such tests "
                "often stop early, but daily totals take longer.",
            )
        ]
        if len(set(plan.weights[1:])) > 1:
            notes.append("The power is that of the smallest variant; the others have more.")
        if len(self.plans) > 1:
            notes.append("The plan is for the most demanding goal.")
        if any(each.endpoint.role == GUARDRAIL for each in self.baselines):
            notes.append("Ruling out harm to a guardrail may take more users.")
        ends = [end for each in self.baselines if (end := each.endpoint.window.end)]
        if ends and plan.per_day:
            notes.append(f"Add {described(max(ends))} for the last user's window to close.")
        if plan.sd and not plan.scaled:
            variant = plan.sd * plan.sd_growth(once.lift)
            taken = f"The SD is taken to rise to {compact(variant)} with the mean."
            same = "Every arm is taken to have this SD."
            advice = "If the lift multiplies each value, add `scaled=True`."
            is_scaled = variant == plan.sd * (1 + once.lift)
            notes.append(Remark(same if variant == plan.sd else taken, "" if is_scaled else advice))
        return notes

    @property
    def _is_uneven(self) -> bool:
        return len(set(self.plan.weights)) > 1

    @property
    def _arm_names(self) -> list[str]:
        if self.plan.arms == 2:
            return ["control", "variant"]
        return ["control", *(f"variant {at}" for at in range(1, self.plan.arms))]

    def _users(self, size: Size) -> str:
        days = self.plan.days(size.users)
        time = f" ({counted(days, 'day')})" if days else ""
        if size.per_arm and self.plan.lift is not None:
            return f"{size.per_arm:,} users per arm{time}"
        return f"{size.users:,} users in all{time}"


def _demand(size: Size) -> tuple[int, float]:
    """The goals have either their users or the size of their lift in common."""
    return size.users, abs(size.lift)


def _percent(share: float) -> str:
    return f"{compact(100 * share)}%"
