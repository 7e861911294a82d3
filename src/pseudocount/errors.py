"""The exceptions and the warning that users catch."""

import importlib
import warnings


class PseudocountError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(PseudocountError, ValueError):
    """The data or the arguments are impossible, ambiguous or past a limit."""


class ModelFileError(PseudocountError, ValueError):
    """A model file is damaged, foreign or from a newer format."""


class MissingExtraError(PseudocountError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class PseudocountWarning(UserWarning):
    """The answer stands, but something about it deserves a look."""


def warn(message: str) -> None:
    """Issue a `PseudocountWarning`. Commands print it as one line on standard error."""
    warnings.warn(message, PseudocountWarning, stacklevel=3)


def require_extra(extra: str, *modules: str) -> None:
    """Import the modules of an extra, or name the command that installs them."""
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise MissingExtraError(
                f"This needs the {extra} extra ({module} is missing). "
                f'In the pseudocount checkout, run: pip install ".[{extra}]"'
            ) from error
