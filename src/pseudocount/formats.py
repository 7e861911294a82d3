"""Numbers and labels as people read them, the same in messages, tables and figures."""

import difflib
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

_MOST_DIGITS = 15


def number(value: float, digits: int = 3) -> str:
    """A number with at least this many significant digits. Its whole part is never rounded.

    >>> [number(x) for x in (0.5, 0.00123456, 3e-6, 12345.6, 0, math.nan)]
    ['0.500', '0.00123', '3.00e-06', '12,346', '0', '-']
    """
    if math.isnan(value):
        return "-"
    if value == 0 or math.isinf(value):
        return f"{value + 0.0:g}"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    if not -4 <= exponent < 12:
        return scientific
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def compact(value: float, digits: int = 4) -> str:
    """A count or a setting, with no zeros after its last digit.

    >>> [compact(x) for x in (44700, 0.5, 73.1223, 1)]
    ['44,700', '0.5', '73.12', '1']
    """
    mantissa, mark, exponent = number(value, digits).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + mark + exponent


def parameter(value: float) -> str:
    """A number for a list in brackets, where a comma would be misread.

    >>> parameter(3397.2), parameter(0.5)
    ('3397', '0.5')
    """
    return compact(value).replace(",", "")


def change(value: float) -> str:
    """A relative change, in per cent.

    >>> change(-0.06889), change(1.5)
    ('-6.89%', '+150%')
    """
    return percent(value, 3)


def percent(value: float, digits: int = 2) -> str:
    """A relative change as a sentence gives it.

    >>> percent(-0.06889), percent(0.68), percent(1.5)
    ('-6.9%', '+68%', '+150%')
    """
    if math.isinf(value):
        return "unbounded"
    return "-" if math.isnan(value) else f"{signed(100 * value, digits)}%"


def listed(words: Sequence[str], joiner: str = "and", most: int = 4) -> str:
    """
    >>> listed("abc"), listed("ab", "or"), listed("abcdef")
    ('a, b and c', 'a or b', 'a, b, c and 3 others')
    """
    *first, last = (
        words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1} others"]
    )
    return f"{', '.join(first)} {joiner} {last}" if first else last


def signed(value: float, digits: int = 3) -> str:
    return ("+" if value > 0 else "") + number(value, digits)


def probability(value: float) -> str:
    """A probability in per cent, never rounded to a certainty.

    >>> [probability(p) for p in (0.5, 0.99922, 0.000777, 1.0, 1e-9)]
    ['50.0%', '99.92%', '0.08%', '>99.99%', '<0.01%']
    """
    if math.isnan(value):
        return "-"
    doubt = min(value, 1 - value)
    if doubt < 1e-4:
        return "<0.01%" if value < 0.5 else ">99.99%"
    return f"{value:.{2 if doubt < 0.01 else 1}%}"


def mass_label(mass: float) -> str:
    """
    >>> mass_label(0.95), mass_label(0.999)
    ('95%', '99.9%')
    """
    return f"{100 * mass:.10g}%"


def from_log(log_value: float) -> str:
    """A positive number from its logarithm, also past the range of a float.

    >>> from_log(0.0302), from_log(-2000)
    ('1.03', '2.58e-869')
    """
    if abs(log_value) < 700 or not math.isfinite(log_value):
        value = math.exp(log_value)
        return number(value) if value < 1e6 else f"{value:.2e}"
    exponent, fraction = divmod(log_value / math.log(10), 1)
    return f"{10**fraction:.2f}e{exponent:+.0f}"


def style_for(lower: Iterable[float], upper: Iterable[float]) -> Callable[[float], str]:
    """A format for estimates with these intervals: aligned, and fine enough to show their widths.

    >>> show = style_for([0.087], [0.378])
    >>> show(0.0865), show(3e-6), style_for([10000.2], [10001.9])(10001.04)
    ('0.086', '3.0e-06', '10,001.04')
    """
    spans = [(high - low, max(-low, high)) for low, high in zip(lower, upper, strict=True)]
    spans = sorted(span for span in spans if 0 < span[0] < math.inf)
    width, size = spans[len(spans) // 2] if spans else (1, 1)
    exponent = math.floor(math.log10(size))
    digits = min(max(exponent + 1 - math.floor(math.log10(width) - 1.5), 3), _MOST_DIGITS)
    decimals = max(digits - 1 - exponent, 0)

    def show(value: float) -> str:
        if value == 0 or not math.isfinite(value):
            return number(value)
        if abs(value) < 1e-12 * size:
            return "~0"
        if not -5 <= exponent < 12:
            return f"{value:.{digits - 1}e}"
        return (
            f"{value:,.{decimals}f}" if abs(value) >= 10.0 ** (1 - decimals) else number(value, 2)
        )

    return show


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "row"), counted(1200, "category", "categories")
    ('1 row', '1,200 categories')
    """
    return f"{compact(count)} {noun if count == 1 else plural or noun + 's'}"


def tallied(sizes: Counter[str], most: int = 5) -> str:
    """
    >>> tallied(Counter("abacad"), most=2)
    "'a' (3), 'b' (1) and 2 others"
    """
    named = [f"{shortened(word)!r} ({size:,})" for word, size in sizes.most_common(most)]
    others = len(sizes) - len(named)
    return ", ".join(named) + (f" and {counted(others, 'other')}" if others else "")


def rows_note(rows: int, left_out: int) -> str:
    """
    >>> rows_note(342, 2)
    'Used 342 rows; 2 left out for missing cells.'
    """
    missing = f"; {left_out:,} left out for missing cells" if left_out else ""
    return f"Used {counted(rows, 'row')}{missing}."


def capitalised(sentence: str) -> str:
    """Our own first word gets a capital. A user's keeps its case.

    >>> capitalised("the mean"), capitalised("iOS sales")
    ('The mean', 'iOS sales')
    """
    return f"T{sentence[1:]}" if sentence.startswith("the ") else sentence


def named(label: str, column: str | None) -> str:
    """A label as a sentence can use it. A bare number needs its column's name.

    >>> named("gate_30", "version"), named("71", "experiment")
    ('gate_30', 'experiment 71')
    """
    bare = column and not any(map(str.isalpha, label))
    return shortened(f"{column} {label}" if bare else label)


def shortened(label: str, width: int = 60) -> str:
    """
    >>> shortened("a rather long label", 10)
    'a rather …'
    """
    return label if len(label) <= width else f"{label[: width - 1]}…"


def suggestion(word: object, known: Collection[str]) -> str:
    """A question to end a message with, if one of the `known` words is close to this one."""
    by_lower_case = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(str(word).casefold()[:200], by_lower_case, 1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
