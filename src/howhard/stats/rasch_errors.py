"""Standard errors of Rasch difficulties, allowing for unknown abilities, weights and repeated users."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from howhard.stats.answer_matrix import AnswerMatrix
from howhard.stats.inputs import Floats
from howhard.stats.rasch_likelihood import Evaluation, compact, with_values

MAX_INVERTED = 3000  # items; the full information matrix takes cubic time


def standard_errors(
    answers: AnswerMatrix,
    difficulty: Floats,
    sigma: float,
    at_fit: Evaluation,
    precision: Floats,
    sigma_curvature: Floats,
) -> Floats:
    """Inverse information if each user is one unweighted respondent, else a sandwich clustered by user.

    `precision` is that of the priors, and `sigma_curvature` is sigma's row of the Hessian.
    """
    signs, weight = answers.signs, answers.weight
    length = np.diff(signs.indptr)
    p = expit(np.repeat(at_fit.ability, length) - difficulty[signs.indices])
    # Each answer's information at the mean ability, scaled to the item's exact total.
    slope = with_values(signs, p * (1 - p) + 1e-300)
    slope.data *= (at_fit.information / (slope.T @ weight))[signs.indices]
    test_information = slope @ np.ones(len(difficulty))
    ability_variance = 1 / (test_information + sigma**-2)
    # Louis's identity: information = diag(complete) - lost.T @ lost, the part spent on abilities.
    complete = at_fit.information + precision
    lost = with_values(signs, slope.data * np.repeat(np.sqrt(weight * ability_variance), length))

    by_user = None
    if np.ptp(weight) > 0 or answers.user.max() + 1 < len(weight):
        residual = with_values(signs, (signs.data > 0) - p)
        # A respondent's exact residuals sum to ability / sigma^2; the scale's origin hangs on that.
        excess = residual @ np.ones(len(difficulty)) - at_fit.ability / sigma**2
        residual.data -= slope.data * np.repeat(excess / (test_information + 1e-300), length)
        users = answers.user.astype(np.int32), np.arange(len(weight), dtype=np.int32)
        by_user = sparse.csr_array((weight, users)) @ residual

    method = _inverted if len(difficulty) <= MAX_INVERTED else _item_plus_origin
    variance, drift = method(complete, lost, by_user, precision, sigma_curvature[:-1])
    if by_user is not None:
        # A few residuals can all be small by luck; no item is known better than with known abilities.
        variance = np.maximum(variance, (slope.T @ weight**2 + precision) / complete**2)
    sigma_information = sigma_curvature[-1] - sigma_curvature[:-1] @ drift
    if sigma_information > 0:
        variance += drift**2 / sigma_information
    return np.sqrt(variance)


def _inverted(
    complete: Floats, lost: sparse.csr_array, by_user: sparse.csr_array | None, prior: Floats, cross: Floats
) -> tuple[Floats, Floats]:
    """Variances for a known sigma, and how far each difficulty moves with sigma."""
    # Not SciPy's inverse: its BLAS is a second one, whose threads compete with those of the product before.
    inverse = np.linalg.inv(np.diag(complete) - _gram(lost)).astype(float, copy=False)
    if by_user is None:
        return inverse.diagonal().copy(), inverse @ cross
    meat = _gram(by_user) + np.diag(prior)
    return np.einsum("ij,ij->i", inverse @ meat, inverse), inverse @ cross


def _item_plus_origin(
    complete: Floats, lost: sparse.csr_array, by_user: sparse.csr_array | None, prior: Floats, cross: Floats
) -> tuple[Floats, Floats]:
    """The same for a large bank, whose errors are each item's own plus a shift common to all."""
    per_item = complete - lost.power(2).sum(axis=0)
    common = complete.sum() - np.sum(lost.sum(axis=1) ** 2)
    if by_user is None:
        return 1 / per_item + 1 / common, cross / per_item
    per_item_meat = by_user.power(2).sum(axis=0) + prior
    common_meat = np.sum(by_user.sum(axis=1) ** 2) + prior.sum()
    return per_item_meat / per_item**2 + common_meat / common**2, cross / per_item


def _gram(matrix: sparse.csr_array) -> Floats:
    """matrix.T @ matrix, a slice of rows at a time; single precision is ample for an error."""
    matrix = with_values(matrix, matrix.data.astype(np.float32))
    total = np.zeros((matrix.shape[1],) * 2)
    step = 2**24 // matrix.shape[1]
    for start in range(0, matrix.shape[0], step):
        rows = compact(matrix[start : start + step], density=0.05)
        product = rows.T @ rows
        total += product if isinstance(product, np.ndarray) else product.toarray()
    return total
