"""Distributions as they are typed on a command line, such as `laplace:0.5`."""

import ast
import re
from collections.abc import Callable

from smoothbayes.errors import UserError
from smoothbayes.theory import Distribution, Gaussian, GaussianMixture, Laplace, StudentT

FORMS = (
    "gaussian:VARIANCE, laplace:SCALE, student:DF,SCALE, sparse:DENSITY,VARIANCE "
    "or mixture:[WEIGHTS],[MEANS],[VARIANCES]"
)


def _sparse(density: float = 0.1, variance: float = 1.0) -> GaussianMixture:
    """Zero, but for a Gaussian share `density`. `variance` is that of the whole."""
    if not 0 < density <= 1:
        raise UserError(f"density must lie between 0 and 1, not {density}")
    return GaussianMixture([1 - density, density], [0, 0], [0, variance / density])


_BUILDERS: dict[str, Callable[..., Distribution]] = {
    "gaussian": Gaussian,
    "laplace": Laplace,
    "student": StudentT,
    "studentt": StudentT,
    "sparse": _sparse,
    "mixture": GaussianMixture,
    "gaussianmixture": GaussianMixture,
}


def parse_distribution(text: str) -> Distribution:
    """`NAME`, `NAME:ARGUMENTS` or `NAME(ARGUMENTS)`. The arguments are literals, and never run."""
    problem = UserError(f"cannot read the distribution {text!r}; write one of {FORMS}")
    parts = re.fullmatch(r"([a-z]+)\s*(?::(.*)|\((.*)\))?", text.strip().lower())
    if not parts or parts[1] not in _BUILDERS:
        raise problem
    try:
        call = ast.parse(f"f({parts[2] or parts[3] or ''})", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise problem
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        return _BUILDERS[parts[1]](*map(ast.literal_eval, call.args), **named)
    except UserError:
        raise
    except (SyntaxError, TypeError, ValueError):
        raise problem from None
