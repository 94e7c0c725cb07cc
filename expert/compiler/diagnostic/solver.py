"""The estimate: minimise ½ |x|² + Σ penalty · |residual(x)|, an exact penalty, under which most residuals are zero.

The method is Gauss–Newton with Levenberg–Marquardt damping, on a smoothed |r| = √(r² + ε²) that is reweighted at each
step. The penalty is raised by stages, so that the estimate moves away from the prior's centre gradually.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from expert.compiler.diagnostic.constants import PENALTY
from expert.network.arrays import Bools, Floats

LARGE = 500  # residuals, from which SciPy's sparse matrices repay the time to import them

# The most that a penalty may be, ε, the most steps, and the length of a step at which the stage ends.
_STAGES = (
    (1.0, 0.5, 4, 0.3),
    (4.0, 0.2, 4, 0.3),
    (16.0, 0.05, 6, 0.2),
    (100.0, 0.02, 10, 0.1),
    (np.inf, 0.005, 40, 0.003),
)
_FEW = 150  # residuals, up to which converging fully is cheap; the derivatives through the fit assume that it has
KNEE = 0.1  # in the last stage the penalty levels off past this, so that few numbers give way, not many by a little
_NEARLY = 0.02  # a smaller residual is taken to be zero but for the smoothing
_WALL = 50.0  # how fast the penalty grows beyond a residual's limits
_NO_LIMITS = np.array(-np.inf), np.array(np.inf)
STALLED = 2.0  # a residual that is still this large after the first stages has next to no slope


class Jacobian(NamedTuple):
    """J = sparse + left @ right. The second part has a low rank: it comes from normalising long rows."""

    sparse: Any
    left: Floats
    right: Floats

    def times(self, x: Floats) -> Floats:
        return self.sparse @ x + self.left @ (self.right @ x)

    def weighted(self, multipliers: Floats) -> Floats:
        """Jᵀ multipliers."""
        return multipliers @ self.sparse + multipliers @ self.left @ self.right

    def rows(self, kept: Bools) -> "Jacobian":
        return self if kept.all() else Jacobian(self.sparse[np.flatnonzero(kept)], self.left[kept], self.right)

    def gram(self) -> Floats:
        """J Jᵀ."""
        cross = self.sparse @ self.right.T + self.left @ (self.right @ self.right.T) / 2
        return self.sparse @ self.sparse.T + np.hstack([cross, self.left]) @ np.hstack([self.left, cross]).T


class Problem(NamedTuple):
    residuals: Callable[[Floats], tuple[Floats, Callable[[], Jacobian]]]  # gives them, and a way to their Jacobian
    penalties: Floats
    is_bound: Bools  # these residuals cost nothing above zero


class Solution(NamedTuple):
    x: Floats
    residuals: Floats
    multipliers: Floats  # x + Jᵀ multipliers = 0

    @property
    def held(self) -> Bools:
        return np.abs(self.residuals) < 1e-6


def roughly(problem: Problem, size: int) -> Solution:
    """The first stages. They bring most residuals near zero."""
    found = Solution(*map(np.zeros, (size, 0, 0)))
    for most, *stage in _STAGES[:-2]:
        found = _descend(_capped(problem, most), found.x, _NO_LIMITS, *stage)
    return found


def _capped(problem: Problem, most: float) -> Problem:
    return problem._replace(penalties=np.minimum(problem.penalties, most * np.maximum(problem.penalties / PENALTY, 1)))


def solve(problem: Problem, x: Floats, limits: tuple[Floats, Floats] = _NO_LIMITS) -> Solution:
    """The last stages. Near its `limits` a residual costs steeply more, so that others share a large clash."""
    (most, *stage), (_, *last), penalties = _STAGES[-2], _STAGES[-1], problem.penalties
    x = _descend(_capped(problem, most), x, _NO_LIMITS, *stage).x
    found = _descend(problem, x, (0.9 * limits[0], 0.9 * limits[1]), *last)
    x, found = found.x, _made_exact(problem, found)
    misses = np.abs(found.residuals[~found.held & ~problem.is_bound])
    if len(misses) and misses.max() < KNEE:  # so near that there may be no clash at all
        firmer = problem._replace(penalties=np.where(penalties < PENALTY, penalties, 30 * penalties))
        steps = 40 if len(penalties) < LARGE else 25
        closer = _made_exact(problem, _descend(firmer, x, _NO_LIMITS, _NEARLY, steps, 0.03))
        return closer if np.all(closer.held | problem.is_bound) else found
    return found


def _descend(
    problem: Problem, x: Floats, limits: tuple[Floats, Floats], smoothing: float, steps: float, enough: float
) -> Solution:
    residuals, penalties, is_bound = problem
    ceiling, knee = np.where(is_bound, 0, np.inf), KNEE if smoothing < 0.01 else 1e6
    least_gain = 4e-7 * len(penalties) ** 2
    if smoothing < 0.01 and len(penalties) <= _FEW:
        enough, least_gain = 1e-5, 1e-11

    def objective(x: Floats, r: Floats) -> float:
        costs = (
            knee * np.log1p(np.hypot(np.minimum(r, ceiling), smoothing) / knee) + _WALL / 2 * (r - r.clip(*limits)) ** 2
        )
        return float(x @ x / 2 + penalties @ costs)

    (r, jacobian), damping, multipliers = residuals(x), 1.0, np.zeros(len(penalties))
    for _ in range(math.ceil(steps * (3 if len(r) <= _FEW / 2 else 1 if len(r) < LARGE else 0.6))):
        before, excess, active = objective(x, r), r - r.clip(*limits), r < ceiling + smoothing
        size = np.hypot(r, smoothing)
        size *= 1 + size / knee
        weights = 1 / size + _WALL * (excess != 0)
        pull = ((np.minimum(r, ceiling) / size + _WALL * excess) / weights)[active]
        whole = jacobian()
        slopes = whole.rows(active)
        scale, multipliers = 1 + damping, np.zeros(len(r))
        solved = factorised(slopes.gram(), scale / (penalties * weights)[active])
        multipliers[active] = solved(scale * pull - slopes.times(x))
        full = -(x + slopes.weighted(multipliers[active])) / scale
        for shortening in 3.0 ** np.arange(8):
            step = full / shortening
            linear = r + whole.times(step)
            promised, trial = before - objective(x + step, np.where(active, linear, r)), residuals(x + step)
            if before - objective(x + step, trial[0]) < 0.7 * promised:  # a second-order correction for curvature
                corrected = step - slopes.weighted(solved((trial[0] - linear)[active]))
                other = residuals(x + corrected)
                if objective(x + corrected, other[0]) < objective(x + step, trial[0]):
                    step, trial = corrected, other
            if (gained := before - objective(x + step, trial[0])) >= 0.1 * abs(promised):
                x, (r, jacobian) = x + step, trial
                break
        if np.abs(full).max(initial=0) * scale < enough or 0 < gained * scale * shortening < least_gain:
            break
        damping = scale * shortening - 1 if shortening > 1 else damping / (2.5 if gained > 0.6 * promised else 1)
    return Solution(x, r, multipliers)


def _made_exact(problem: Problem, found: Solution) -> Solution:
    """Take the shortest Newton steps that make the small residuals zero. If they cannot all be, release the largest."""
    held = (np.abs(found.residuals) < _NEARLY) & ~problem.is_bound
    while held.any():
        x, (r, jacobian) = found.x, problem.residuals(found.x)
        sizes = [np.inf, np.inf]
        while len(sizes) < 30 and np.abs(x - found.x).max(initial=0) <= 3:
            sizes.append(float(np.linalg.norm(r[held])))
            if sizes[-1] < 1e-10 or (len(r) > _FEW and sizes[-1] > 0.8 * sizes[-3]):
                break
            slopes = jacobian().rows(held)
            step = slopes.weighted(factorised(slopes.gram(), 1e-7 / problem.penalties[held])(r[held]))
            r, jacobian = problem.residuals(x := x - step / max(1, 2 * np.abs(step).max(initial=0)))
        if np.abs(r[held]).max() < 1e-6 and np.abs(x - found.x).max(initial=0) <= 3:
            return Solution(x, r, found.multipliers)
        strain = np.abs(found.residuals) * (held & (np.abs(r) > 0.1 * np.abs(r[held]).max()))
        held &= strain < 0.9 * strain.max()
    return found


def stiffness(problem: Problem, found: Solution) -> Floats:
    """The second derivative of each penalty at the solution. It is all but infinite for a number that holds."""
    r, smoothing = found.residuals, _STAGES[-1][1]
    size = np.hypot(r, smoothing)
    softer = 1 + size / KNEE
    springs = problem.penalties * (smoothing**2 / size**3 / softer - (r / size / softer) ** 2 / KNEE)
    # A number that moved and yet pulls harder than its penalty allows is at the wall, and moves along with it.
    is_at_wall = np.abs(found.multipliers) > 1.5 * problem.penalties / softer
    return np.where(problem.is_bound, springs * (r < 0), np.where(found.held | is_at_wall, 1e9, springs))


def factorised(gram: Floats, ridge: Floats | float) -> Callable[[Floats], Floats]:
    """A solver for gram + diag(ridge). SciPy's keeps its factors, but is worth importing only for a large one."""
    matrix = np.array(gram, dtype=float)
    matrix[np.diag_indices(len(gram))] += ridge + 1e-11 * np.diag(gram)
    if len(matrix) < LARGE:
        return lambda vector: np.linalg.solve(matrix, vector)
    from scipy.linalg import cho_factor, cho_solve

    factors = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return lambda vector: cho_solve(factors, vector, check_finite=False)
