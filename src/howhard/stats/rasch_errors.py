"""Standard errors of Rasch difficulties, allowing for unknown abilities, weights and repeated users."""

import numpy as np
from scipy import sparse

from howhard.stats.inputs import Floats
from howhard.stats.rasch_information import Information, gram

MAX_INVERTED = 3000  # items; the full information matrix takes cubic time
MAX_WALK_CELLS = 10**7  # sessions times items; along walks it takes time for each of these too


def standard_errors(information: Information, cross: Floats, curvature: Floats) -> Floats:
    """Errors of the difficulties and the effects: the inverse information if users count once and equally,
    else a sandwich clustered by user.

    `curvature` is the Hessian of the SDs (sigma, and that of a step), and `cross` has their columns of the rest.
    """
    answers = information.answers
    clustered = np.ptp(answers.weight) > 0 or np.count_nonzero(answers.step == 0) > len(answers.user_ids)
    by_user = information.scores_by_user() if clustered else None
    sessions, items = answers.credit.shape
    large = items > MAX_INVERTED or (answers.step.any() and sessions * items > MAX_WALK_CELLS)
    variance, drift = (_own_plus_shared if large else _inverted)(information, by_user, cross)
    if clustered:
        # A few residuals can all be small by luck; no item is known better than with known abilities.
        least = information.slope.T @ answers.weight**2 + information.precision[:items]
        variance[:items] = np.maximum(variance[:items], least / information.complete.diagonal()[:items] ** 2)
    # The SDs are uncertain too, and the difficulties move with them. One that rests at its bound adds nothing.
    values, vectors = np.linalg.eigh(curvature - cross.T @ drift)
    variance += (drift @ vectors[:, values > 0]) ** 2 @ (1 / values[values > 0])
    return np.sqrt(variance)


def _inverted(information: Information, by_user: sparse.csr_array | None, cross: Floats) -> tuple[Floats, Floats]:
    """Variances for known SDs, and how far each estimate moves with those."""
    # Not SciPy's inverse: its BLAS is a second one, whose threads compete with those of the product before.
    inverse = np.linalg.inv(information.matrix()).astype(float, copy=False)
    if by_user is None:
        return inverse.diagonal().copy(), inverse @ cross
    meat = gram(by_user) + np.diag(information.precision)
    return np.einsum("ij,ij->i", inverse @ meat, inverse), inverse @ cross


def _own_plus_shared(
    information: Information, by_user: sparse.csr_array | None, cross: Floats
) -> tuple[Floats, Floats]:
    """The same for a large log: in full along the least certain directions, and item by item for the rest."""
    own, prior = information.diagonal(), information.precision
    slow, within = information.slow_directions()
    solved = slow @ np.linalg.inv(within)
    rest = 1 / own - np.sum(slow**2, axis=1)
    drift = cross / own[:, None] + (solved - slow) @ (slow.T @ cross)
    if by_user is None:
        return rest + np.sum(solved * slow, axis=1), drift
    scores = by_user @ slow
    meat = scores.T @ scores + (slow.T * prior) @ slow
    return rest * (by_user.power(2).sum(axis=0) + prior) / own + np.sum(solved @ meat * solved, axis=1), drift
