"""Keywords become typed values by name, so a keyword with no field would be dropped in silence."""

from dataclasses import fields

from pseudocount.api.keywords import Reading, Training
from pseudocount.classify.choices import Choices
from pseudocount.classify.data.roles import Roles
from pseudocount.io.options import ReadOptions


def names(kind):
    return {each.name for each in fields(kind)}


def test_every_keyword_for_reading_or_training_has_one_field():
    assert set(Reading.__annotations__) == names(ReadOptions)
    own = set(Training.__annotations__) - names(ReadOptions)
    assert own - names(Roles) == names(Choices)
