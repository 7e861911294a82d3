"""Flags that `rates`, `compare` and `curve` share."""

from typing import Annotated

from typer import Option

from pseudocount.cli.flags import column

Successes = Annotated[str | None, column("Counts of successes, with --trials.")]
Trials = Annotated[str | None, column("Counts of trials.")]
Outcome = Annotated[str | None, column("One trial a row: 1/0, true/false or yes/no.")]
Success = Annotated[
    str | None, Option(metavar="VALUE", help="The outcome that is a success; others are failures.")
]
Events = Annotated[str | None, column("Counts of events.")]
Exposure = Annotated[str | None, column("The time or population at risk. One a row by default.")]
Category = Annotated[str | None, column("Categories, whose shares are estimated.")]
Count = Annotated[str | None, column("How many times a row's outcome or category was seen.")]
Mass = Annotated[float, Option(metavar="P", help="The probability that an interval holds.")]
Hdi = Annotated[bool, Option("--hdi", help="Shortest intervals, in place of equal tails.")]
