"""A fixed rule, for integrals that are taken again at each step of a search for a root.

SciPy's adaptive ``tanhsinh`` cannot keep its nodes from one step to the next. It gave the same
intervals of differences and ratios to twelve digits, in two to three times as long.
"""

import numpy as np
from scipy import special

from pseudocount.numerics.arrays import Floats


def tanh_sinh_rule(size: int) -> tuple[Floats, Floats]:
    """Nodes and weights on (0, 1), which are untroubled by a kink or a spike at either end.

    >>> nodes, weights = tanh_sinh_rule(49)
    >>> round(float(weights @ np.log(nodes)), 9)
    -1.0
    """
    steps, step = np.linspace(-3, 3, size, retstep=True)
    nodes = special.expit(np.pi * np.sinh(steps))
    return nodes, np.pi * step * np.cosh(steps) * nodes * nodes[::-1]
