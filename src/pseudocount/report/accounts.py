"""What became of the users and events of an experiment's raw tables, in fields and in words."""

from datetime import timedelta
from typing import Any

from pseudocount.experiments.logs.accounts import Accounts, Fate
from pseudocount.formats import counted, listed, shortened
from pseudocount.metrics.windows import Window, described

_USERS = {
    Fate.IN_TWO_ARMS: "in two arms",
    Fate.EXCLUDED: "in an excluded arm",
    Fate.NO_SEGMENT: "with no segment",
    Fate.OPEN_WINDOW: "whose window is still open",
}
_EVENTS = {
    Fate.BLANK: "with no user or time",
    Fate.FUTURE: "after the present",
    Fate.UNASSIGNED: "of unassigned users",
    Fate.EARLY: "before assignment",
    Fate.LATE: "after the window",
    Fate.NO_METRIC: "in no metric",
}


def account_fields(accounts: Accounts) -> dict[str, Any]:
    """In `assignments`, `users` and `events`, the other counts add up to `total`."""

    def with_total(counts: dict[Fate, int]) -> dict[str, int]:
        return {"total": sum(counts.values())} | {f.name.lower(): n for f, n in counts.items()}

    days = [each.end / timedelta(days=1) for each in accounts.windows if each.end]
    return {
        "window_days": max(days) if len(days) == len(accounts.windows) else None,
        "last_event": accounts.last_event.isoformat(),
        "assignments": {
            "total": accounts.assignment_rows,
            "earliest": sum(accounts.users.values()),
            "repeated": accounts.repeated_assignments,
            "blank": accounts.blank_assignments,
        },
        "users": with_total(accounts.users),
        "events": with_total(accounts.events),
        "blank_values": accounts.blank_values,
        "censored": accounts.censored,
    }


def account_sentences(accounts: Accounts) -> list[str]:
    return [_window(accounts), _users(accounts), _events(accounts)]


def _window(accounts: Accounts) -> str:
    (usual, _), *others = sorted(accounts.windows.items(), key=lambda pair: -len(pair[1]))
    if usual.end is None:
        rule = "With no window, all events after assignment count, so early users had longer."
    else:
        rule = f"Events count {_span(usual)}."
    for window, names in others:
        rule += f" Those of {listed(list(map(shortened, names)))} count {_span(window)}."
    if others:
        rule += " Each metric has the users whose window for it has closed."
    if accounts.has_only_dates:
        rule += f" The log has only dates, up to {accounts.last_event:%Y-%m-%d}, so all of the day"
        rule += " of assignment counts."
    else:
        rule += f" The log ends at {accounts.last_event:%Y-%m-%d %H:%M} UTC."
    if accounts.timed:
        rule += f" Times to an event ({listed(list(map(shortened, accounts.timed)))}) are in days."
    return rule


def _span(window: Window) -> str:
    if window.end is None:
        return "at any time after assignment"
    if not window.start:
        return f"for {described(window.end)} from assignment"
    return f"from {described(window.start)} to {described(window.end)} after assignment"


def _users(accounts: Accounts) -> str:
    reasons = [(accounts.users[fate], words) for fate, words in _USERS.items()]
    sentence = _used(accounts.users, "user", reasons)
    if accounts.censored:
        sentence += " Times to an event keep those with an open window, as censored."
    rows = [
        (accounts.repeated_assignments, "repeated assignment"),
        (accounts.blank_assignments, "incomplete assignment"),
    ]
    if passed_over := [counted(count, noun) for count, noun in rows if count]:
        sentence += f" Passed over {listed(passed_over)}."
    return sentence


def _events(accounts: Accounts) -> str:
    reasons = [(accounts.events[fate], words) for fate, words in _EVENTS.items()]
    reasons.insert(3, (sum(accounts.events[fate] for fate in _USERS), "of users left out"))
    sentence = _used(accounts.events, "event", reasons)
    for name, count in accounts.blank_values.items():
        if count:
            sentence += f" {counted(count, 'event')} had no value for {shortened(name)}."
    return sentence


def _used(counts: dict[Fate, int], noun: str, reasons: list[tuple[int, str]]) -> str:
    total = counted(sum(counts.values()), noun)
    if left_out := [f"{count:,} {words}" for count, words in reasons if count]:
        return f"Used {counts[Fate.USED]:,} of {total}, leaving out {listed(left_out, most=9)}."
    return f"Used all {total}."
