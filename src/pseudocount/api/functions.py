"""What makes a function public: its shared keywords are spelled out, checked and acted on."""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import nullcontext
from inspect import Parameter
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, get_args, overload

import pseudocount as pc
from pseudocount.api import keywords
from pseudocount.concurrency import one_blas_thread
from pseudocount.errors import UnusualPeriodError, command_line, recorded, spelled, warn
from pseudocount.formats import counted
from pseudocount.io.atomic import transaction

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
A_co = TypeVar("A_co", covariant=True)

_DETAILS = Parameter("details", Parameter.KEYWORD_ONLY, default=False, annotation=bool)


class Tabled(Protocol[P, A_co]):
    @overload
    def __call__(self, frame: Any, *, details: Literal[True], **options: Any) -> A_co: ...
    @overload
    def __call__(self, *arguments: P.args, **options: P.kwargs) -> Any: ...


def documented(function: Callable[..., Any]) -> dict[str, tuple[str, str]]:
    """Each keyword's word for its value, and its description."""
    docs = f"{keywords.__doc__}\n{inspect.getdoc(function)}\n"
    entries = re.findall(r"(?m)^(\w+)(?: : (.*))?\n((?:    .*\n)+)", docs)
    return {name: (value, " ".join(text.split())) for name, value, text in entries}


def public(function: Callable[P, R]) -> Callable[P, R]:
    return _published(function, lambda result: result, function.__annotations__["return"])  # type: ignore[no-any-return]


def presented(present: Callable[[R], T]) -> Callable[[Callable[P, R]], Callable[P, T]]:
    """Python gets ``present(result)``, which the command has no use or no time for."""
    return lambda function: _published(function, present, present.__annotations__["return"])


def tabled(function: Callable[P, R]) -> Tabled[P, R]:
    """Python gets the answer's table, unless it asks for the `details`."""

    def present(answer: Any, details: bool = False) -> Any:
        if not details and answer.rows_left_out:
            warn(f"Left out {counted(answer.rows_left_out, 'row')} for missing cells.")
        return answer if details else answer.table

    returned = f"{function.__annotations__['return']} | pc.Frame"
    return _published(function, present, returned, _DETAILS)  # type: ignore[no-any-return]


def _doubts_of(result: Any) -> list[str]:
    """Of an answer or a classifier. The command prints them as part of its answer."""
    if hasattr(result, "findings_in_words"):
        return list(result.findings_in_words())
    return list(result._report.doubts()) if isinstance(result, pc.Answer) else []


def _published(function: Any, present: Any, returned: Any, *extra: Parameter) -> Any:
    """The result has the plain function as `call`. Files are written only if all of it succeeds."""
    parameters = list(inspect.signature(function).parameters.values())
    if parameters[-1].kind is Parameter.VAR_KEYWORD:
        for name, kind in reversed(
            get_args(parameters.pop().annotation)[0].__annotations__.items()
        ):
            default = False if kind is bool else None
            parameters.append(_DETAILS.replace(name=name, default=default, annotation=kind))
    signature = inspect.Signature([*parameters, *extra], return_annotation=returned)

    def call(**given: Any) -> Any:
        kinds = signature.parameters
        given = {n: keywords.checked(n, kinds[n].annotation, value) for n, value in given.items()}
        if any(pictures := [given.get(name) for name in ("plot", "report", "title")]):
            from pseudocount.report.page import check_pictures, save_pictures

            check_pictures(*pictures)
        failure = None
        blas = nullcontext() if command_line else one_blas_thread()
        with transaction(), blas, recorded() as cautions:
            try:
                result = function(**given)
            except UnusualPeriodError as error:  # which is when its pictures are wanted most
                result, failure = error.answer, error
            if cautions and isinstance(result, pc.Answer):
                result._cautions = tuple(cautions)
            if any(pictures):
                save_pictures(result._report, cautions, *pictures)
        if failure:
            raise failure
        return result

    @functools.wraps(function)
    def published(*arguments: Any, **options: Any) -> Any:
        given = signature.bind(*arguments, **options).arguments
        wishes = {each.name: given.pop(each.name) for each in extra if each.name in given}
        result = call(**given)
        for doubt in _doubts_of(result):
            warn(doubt)
        return present(result, **wishes)

    entries, opening = documented(function), (inspect.getdoc(function) or "").split("\n\nParam")[0]
    lines = (f"{name}\n    {spelled(entries.get(name, '  ')[1])}" for name in signature.parameters)
    published.__doc__ = "\n".join([opening, "\nParameters\n----------", *lines])
    vars(published).update(__signature__=signature, call=call)
    return published
