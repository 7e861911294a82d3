"""Bayesian learning from counts.

The public names are listed in ``__init__.pyi``. Each loads on first use, so a program that only
ranks rates never waits for the compiler or for scikit-learn.
"""

import lazy_loader

from pseudocount.compat import pickles as _pickles

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_pickles.find_old_modules()
