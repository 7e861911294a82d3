"""What a page says at a glance. Each signal has words and a mark, so colour is never alone."""

from enum import Enum


class Signal(Enum):
    """Its words, and its tone, which gives it a mark, a colour and a border."""

    WIN = "Winner", "good"
    STEADY = "Nothing unusual", "good"
    GUARDRAIL_HARMED = "Guardrail harmed", "bad"
    WORSE = "Worse than the control", "bad"
    ALARM = "Needs a look", "bad"
    DOUBT = "Data in doubt", "doubt"
    CAVEAT = "With a caveat", "doubt"
    TRADE_OFF = "Trade-off", "neutral"
    DIFFERENT = "Groups differ", "neutral"
    ALIKE = "Alike", "neutral"
    UNDECIDED = "Undecided", "neutral"

    def __init__(self, words: str, tone: str) -> None:
        self.words, self.tone = words, tone
