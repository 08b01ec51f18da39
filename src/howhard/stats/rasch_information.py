"""How much a log says about the difficulties, when the abilities are unknown too.

Louis's identity: the information is what known abilities would give, less the part that is spent on
finding them. Each is evaluated at the posterior mean abilities.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.special import expit

from howhard.stats.answer_matrix import AnswerMatrix
from howhard.stats.inputs import Floats, with_values
from howhard.stats.rasch_abilities import Population
from howhard.stats.rasch_likelihood import Evaluation, compact

SLOW_DIRECTIONS = 6  # starting vectors, and rounds, in the search for what the log leaves most uncertain
DENSE_PRODUCT = 0.05  # with more of its cells filled, a matrix is multiplied with itself as a plain array


class Information:
    """The information matrix of the difficulties, followed by the `effects`: growth, practice or mean.

    `precision` is that of their priors, in the same order.
    """

    def __init__(
        self,
        answers: AnswerMatrix,
        difficulty: Floats,
        population: Population,
        at: Evaluation,
        effects: list[str],
        precision: Floats,
    ) -> None:
        self.answers, self.population, self.at, self.precision = answers, population, at, precision
        self.difficulty = difficulty
        weight, ones = answers.weight, np.ones(len(difficulty))
        logit = answers.by_answer(at.ability + population.mean) - difficulty[answers.item]
        self.p = expit(logit + population.practice * answers.again if population.practice else logit)
        # Each answer's information at the mean ability, scaled to the item's exact total.
        self.slope = slope = answers.holding(self.p * (1 - self.p) + 1e-300)
        slope.data *= (at.information / (slope.T @ weight))[answers.item]
        self.test_information = slope @ ones

        self._shifts = shifts = np.array([_shift(answers, name) for name in effects])
        self._slopes = self.with_effects(slope)
        self.complete = sparse.diags_array(at.information).tocsr()
        if effects:
            weighted = shifts * (slope.data * answers.by_answer(weight))
            border = np.array([np.bincount(answers.item, row, len(ones)) for row in weighted])
            self.complete = sparse.block_array([[self.complete, border.T], [border, weighted @ shifts.T]], format="csr")
        self.complete += sparse.diags_array(precision)

        # The precision of the abilities before any answer: a session is tied to the one before it.
        first = answers.step == 0
        tie = np.where(first, 0, 1 / max(population.step_sd, 1e-3) ** 2)
        self._diagonal, self._beside = first / population.sigma**2 + tie + np.append(tie[1:], 0), -tie

    def with_effects(self, cells: sparse.csr_array) -> sparse.csr_array:
        """A session-by-item matrix, with a further column for each effect's sum over the session."""
        sums = [with_values(cells, cells.data * shift) @ np.ones(cells.shape[1]) for shift in self._shifts]
        return sparse.hstack([cells, sparse.csr_array(np.transpose(sums))], format="csr") if sums else cells

    def _spread(self, slopes: Floats) -> Floats:
        """Columns of slopes by session, times the weighted posterior covariance of the abilities."""
        bands = np.array([self._beside, self._diagonal + self.test_information]) / self.answers.weight
        return solveh_banded(bands, slopes, check_finite=False) if self._beside.any() else slopes / bands[1, :, None]

    def matrix(self) -> Floats:
        """All of it."""
        if self._beside.any():
            lost = compact(self._slopes, DENSE_PRODUCT).T @ self._spread(self._slopes.toarray())
        else:
            spread = np.sqrt(self._spread(np.ones((len(self._beside), 1))))
            lost = gram(with_values(self._slopes, self._slopes.data * np.repeat(spread, np.diff(self._slopes.indptr))))
        return self.complete.toarray() - lost

    def diagonal(self) -> Floats:
        """Each difficulty's information if all the others were known. An effect's is that for known abilities."""
        lost = self.slope.power(2).T @ (self.answers.weight * self.at.ability_variance)
        complete = self.complete.diagonal()
        return np.maximum(complete - np.pad(lost, (0, len(self._shifts))), complete / 10)

    def slow_directions(self) -> tuple[Floats, Floats]:
        """Columns that span the moves which abilities can best make up for, such as a shift or a stretch of
        the scale, and the information about moves along them.

        They come from block Krylov iteration, and are orthonormal when weighted by the diagonal.
        """
        scale = np.sqrt(self.diagonal())[:, None]
        solve = sparse.linalg.splu(self.complete.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0).solve
        start = np.random.default_rng(0).normal(size=(len(scale), SLOW_DIRECTIONS))
        start[: len(self.difficulty), :3] = self.difficulty[:, None] ** np.arange(3)
        start[len(self.difficulty) :, :3] = 0
        basis, lost = np.empty((2, len(scale), 0))
        for _ in range(SLOW_DIRECTIONS):
            new = np.linalg.qr(np.hstack([basis, scale * start]))[0][:, basis.shape[1] :]
            spent = self._slopes.T @ self._spread(self._slopes @ (new / scale))
            basis, lost, start = np.hstack([basis, new]), np.hstack([lost, spent]), solve(spent)
            if basis.shape[1] == len(scale):  # a small bank has no further directions
                break
        slow = basis / scale
        return slow, slow.T @ (self.complete @ slow - lost)

    def scores_by_user(self) -> sparse.csr_array:
        """Each user's part in the slope of the log-likelihood."""
        answers = self.answers
        residual = answers.holding(answers.credit.data - self.p)
        # A session's exact residuals sum to the prior's pull on its ability; the scale's origin hangs on that.
        ability = self.at.ability - self.population.growth * answers.step
        pull = self._diagonal * ability + self._beside * np.roll(ability, 1) + np.roll(self._beside * ability, -1)
        excess = residual @ np.ones(residual.shape[1]) - pull
        residual.data -= self.slope.data * answers.by_answer(excess / (self.test_information + 1e-300))
        users = answers.user.astype(np.int32), np.arange(len(pull), dtype=np.int32)
        return sparse.csr_array((answers.weight, users)) @ self.with_effects(residual)


def _shift(answers: AnswerMatrix, effect: str) -> Floats:
    """How much harder each answer becomes for one unit of growth, practice or mean."""
    if effect == "growth":
        return -1.0 * answers.by_answer(answers.step)
    return np.where(answers.again, -1.0, 0.0) if effect == "practice" else np.full(len(answers.item), -1.0)


def gram(matrix: sparse.csr_array) -> Floats:
    """matrix.T @ matrix, a slice of rows at a time. Single precision is ample for an error in a large log."""
    if matrix.nnz > 10**5:
        matrix = with_values(matrix, matrix.data.astype(np.float32))
    total = np.zeros((matrix.shape[1],) * 2)
    step = 2**24 // matrix.shape[1]
    for start in range(0, matrix.shape[0], step):
        rows = compact(matrix[start : start + step], DENSE_PRODUCT)
        product = rows.T @ rows
        total += product if isinstance(product, np.ndarray) else product.toarray()
    return total
