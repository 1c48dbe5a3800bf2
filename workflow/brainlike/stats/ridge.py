"""Ridge regression for many targets, with leave-one-out selection of each target's penalty.

scikit-learn's `RidgeCV` takes no kernel and needs all residuals in memory, and himalaya is slower.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.linalg import eigh, get_blas_funcs, lapack, solve_triangular

_CHUNK_SIZE = 512  # targets, so that their residuals stay in the CPU cache
_MAX_EXACT_COST = 2**30  # targets x training rows x rank
_PIVOT_TOLERANCE = 1e-5  # relative to a kernel's diagonal, and above its float32 rounding error
_MAX_EIGENVALUE_ERROR = 0.02  # relative to the lowest penalty


class EigenRidge:
    """Kernel ridge regression in the eigenbasis, which is fastest for few targets.

    The intercept is fitted and not penalized.

    Parameters
    ----------
    kernel : array-like of shape (n_train, n_train)
    test_kernel : array-like of shape (n_test, n_train)
    penalties : array-like of shape (n_penalties,)
    dtype : dtype
        The precision of the products with targets.
    groups : ndarray of shape (n_train,), optional
        Training rows with the same label are left out together in the selection of penalties.
    """

    def __init__(
        self,
        kernel: ArrayLike,
        test_kernel: ArrayLike,
        penalties: ArrayLike,
        dtype: DTypeLike = np.float64,
        groups: np.ndarray | None = None,
    ) -> None:
        self.penalties = np.asarray(penalties, float)
        self.penalty_counts = np.zeros(len(self.penalties), int)  # targets per penalty
        self._dtype = np.dtype(dtype)
        self._blocks = [] if groups is None else _index_groups(groups)
        values, self._vectors, self._projected = self._decompose(kernel, test_kernel)
        self._inverses = (1 / (values.clip(min=0) + self.penalties[:, None])).astype(dtype)
        self._prepare()

    def _decompose(self, train: ArrayLike, test: ArrayLike) -> tuple[np.ndarray, ...]:
        """Return the centered kernel's eigenvalues and eigenvectors, and the test rows' images."""
        kernel, dtype = np.asarray(train, float), self._dtype
        means = kernel.mean(axis=0)
        centered = kernel - means - means[:, None] + means.mean()
        # The constant vector is given the largest eigenvalue and dropped: that is the intercept.
        centered += (max_eigenvalue := 2 * np.linalg.norm(centered) or 1) / len(kernel)
        rounding_error = max_eigenvalue * float(np.spacing(np.ones((), dtype)))
        is_precise = rounding_error < _MAX_EIGENVALUE_ERROR * self.penalties.min()
        # NumPy's `eigh` converts float32 to float64, which takes twice as long.
        values, vectors = eigh(
            centered.astype(dtype if is_precise else float).T, overwrite_a=True, driver="evd"
        )
        vectors = vectors[:, :-1].astype(dtype)
        return values[:-1], vectors, (np.asarray(test, float) - means).astype(dtype) @ vectors

    def _prepare(self) -> None:
        self._leverages = self._inverses @ np.square(self._vectors).T

    def _compute_dual(self, targets: np.ndarray, rotated: np.ndarray, index: int) -> np.ndarray:
        """Return the dual coefficients of centered `targets`, up to the scale of `_leverages`."""
        return self._vectors @ (self._inverses[index, :, None] * rotated)

    def _solve_blocks(self, rows: np.ndarray, dual: np.ndarray, index: int) -> np.ndarray:
        """Turn the `dual` coefficients of equally large groups into their held-out residuals."""
        vectors = self._vectors[rows].astype(float)
        solver = np.linalg.inv(vectors * self._inverses[index] @ vectors.mT)
        return solver.astype(self._dtype) @ dual

    def _sum_squared_residuals(self, dual: np.ndarray, index: int) -> np.ndarray:
        if not self._blocks:
            return self._leverages[index] ** -2 @ np.square(dual)
        residuals = (self._solve_blocks(rows, dual[rows], index) for rows in self._blocks)
        return np.sum([np.square(x).sum(axis=(0, 1)) for x in residuals], axis=0)

    def compute_loo_errors(self, targets: np.ndarray) -> np.ndarray:
        """Return the summed squared errors: (n_train, n_targets) -> (n_penalties, n_targets)."""
        targets = (targets - targets.mean(axis=0)).astype(self._dtype, copy=False)
        rotated, indices = self._vectors.T @ targets, range(len(self.penalties))
        return np.array(
            [
                self._sum_squared_residuals(self._compute_dual(targets, rotated, index), index)
                for index in indices
            ]
        )

    def _compute_dual_squares(self, rotated: np.ndarray) -> np.ndarray:
        """Return the duals' squared norms, or lower bounds, of shape (n_penalties, n_targets)."""
        return np.square(self._inverses) @ np.square(rotated).T

    def _compute_candidate_errors(self, centered: np.ndarray, rotated: np.ndarray) -> np.ndarray:
        """Like `compute_loo_errors`, but infinite for penalties that a lower bound rules out."""
        errors = np.full((len(self.penalties), len(centered)), np.inf)
        squares = np.zeros(errors.shape) if self._blocks else self._compute_dual_squares(rotated)
        weights = self._leverages**-2
        bounds = weights.min(axis=1, keepdims=True) * squares
        # The penalty that is likely best comes first, as it rules out the most.
        for index in np.argsort(weights.mean(axis=1) * squares.sum(axis=1)):
            is_excluded = bounds[index] > errors.min(axis=0)
            rows = np.flatnonzero(~is_excluded) if is_excluded.any() else slice(None)
            dual = self._compute_dual(centered[rows].T, rotated[rows].T, index)
            errors[index, rows] = self._sum_squared_residuals(dual, index)
        return errors

    @cached_property
    def _error_diagonals(self) -> np.ndarray:
        """The leave-one-out error of each eigenvector as a target, (n_penalties, rank)."""
        duals = enumerate(self._vectors * inverse for inverse in self._inverses)
        return np.array([self._sum_squared_residuals(dual, index) for index, dual in duals])

    def _approximate_errors(self, centered: np.ndarray, rotated: np.ndarray) -> np.ndarray:
        return self._error_diagonals @ np.square(rotated).T

    def fit_predict(self, centered: np.ndarray, target_count: int) -> tuple[np.ndarray, ...]:
        """Select each target's penalty and predict, for a chunk of `target_count` targets.

        The leave-one-out error is a quadratic form in the target. If evaluating it for all
        targets is costly, only its diagonal in the eigenbasis is used, as in generalized
        cross-validation, which it equals for equal leverages.

        Returns
        -------
        errors, penalty_indices : ndarray of shape (n_targets,)
        predictions : ndarray of shape (n_targets, n_test)
            For `centered`, of shape (n_targets, n_train), without the intercept.
        """
        centered = centered.astype(self._dtype, copy=False)
        rotated = centered @ self._vectors
        if target_count <= max(self._vectors.shape[1], _MAX_EXACT_COST // self._vectors.size):
            errors = self._compute_candidate_errors(centered, rotated)
        else:
            errors = self._approximate_errors(centered, rotated)
        indices = errors.argmin(axis=0)
        return errors.min(axis=0), indices, rotated * self._inverses[indices] @ self._projected.T

    def predict(self, targets: np.ndarray) -> np.ndarray:
        """Fit and predict: (n_train, n_targets) -> (n_test, n_targets), fastest column-major."""
        predictions = np.empty((targets.shape[1], len(self._projected)), self._dtype)
        for start in range(0, targets.shape[1], _CHUNK_SIZE):
            chunk = targets[:, start : start + _CHUNK_SIZE].T
            mean = chunk.mean(axis=1, keepdims=True)
            centered = (chunk - mean).astype(self._dtype, copy=False)
            predictions[start : start + _CHUNK_SIZE] = self.predict_centered(centered) + mean
        return predictions.T

    def predict_centered(self, centered: np.ndarray) -> np.ndarray:
        """Fit and predict without the intercept: (n_targets, n_train) -> (n_targets, n_test)."""
        _, indices, predictions = self.fit_predict(centered, target_count=0)  # always exact
        self._count_penalties(indices)
        return predictions

    def _count_penalties(self, indices: np.ndarray) -> np.ndarray:
        self.penalty_counts += np.bincount(indices, minlength=len(self.penalties))
        return indices

    def apply_penalties(self, centered: np.ndarray, penalty_indices: np.ndarray) -> np.ndarray:
        """Predict without the intercept: (n_targets, n_train) -> (n_targets, n_test)."""
        if len(centered) <= len(self.penalties) * len(self._projected):
            return (centered @ self._vectors * self._inverses[penalty_indices]) @ self._projected.T
        predictions = np.empty((len(centered), len(self._projected)), self._dtype)
        for index in np.unique(penalty_indices):
            rows, readout = penalty_indices == index, self._projected * self._inverses[index]
            predictions[rows] = np.linalg.multi_dot([centered[rows], self._vectors, readout.T])
        return predictions


class PrimalRidge(EigenRidge):
    """`EigenRidge` for fewer features than rows, at a cost that is linear in the rows.

    It takes features of shape (n_train, n_features) and (n_test, n_features) in place of kernels.
    """

    def _decompose(self, train: ArrayLike, test: ArrayLike) -> tuple[np.ndarray, ...]:
        train, test = np.asarray(train, self._dtype), np.asarray(test, self._dtype)
        mean = train.mean(axis=0, dtype=float).astype(self._dtype)
        train = train - mean
        values, axes = np.linalg.eigh((train.T @ train).astype(float))
        is_kept = values > 10 * float(np.spacing(np.ones((), self._dtype))) * values[-1]
        values, axes = values[is_kept], axes[:, is_kept]
        self._shrinkage = values / (values + self.penalties[:, None])
        return (
            values,
            train @ (axes / np.sqrt(values)).astype(self._dtype),
            (test - mean) @ (axes * np.sqrt(values)).astype(self._dtype),
        )

    def _prepare(self) -> None:
        hat_diagonals = self._shrinkage.astype(self._dtype) @ np.square(self._vectors).T
        self._leverages = (1 - 1 / len(self._vectors) - hat_diagonals).clip(min=1e-7)

    def _compute_dual(self, targets: np.ndarray, rotated: np.ndarray, index: int) -> np.ndarray:
        shrinkage = self._shrinkage[index, :, None].astype(self._dtype)
        dual = np.empty_like(targets)  # mixing memory layouts would be several times slower
        np.matmul(self._vectors, -shrinkage * rotated, out=dual)
        dual += targets
        return dual

    def _compute_dual_squares(self, rotated: np.ndarray) -> np.ndarray:
        return np.zeros((len(self.penalties), len(rotated)))

    def _solve_blocks(self, rows: np.ndarray, dual: np.ndarray, index: int) -> np.ndarray:
        # A group's block of the hat matrix is `root @ root.T`, with a column for the intercept.
        root = np.full((*rows.shape, self._vectors.shape[1] + 1), len(self._vectors) ** -0.5)
        root[..., 1:] = self._vectors[rows] * np.sqrt(self._shrinkage[index])
        _, size, rank = root.shape
        if size <= rank:
            return np.linalg.solve(np.eye(size) - root @ root.mT, dual)
        return dual + root @ np.linalg.solve(np.eye(rank) - root.mT @ root, root.mT @ dual)

    @cached_property
    def _error_diagonals(self) -> np.ndarray:
        """The last column is the mean for the directions that the features do not span."""
        vectors = self._vectors
        probes = np.random.default_rng(0).standard_normal((len(vectors), 64))
        probes -= probes.mean(axis=0) + vectors @ (vectors.T @ probes)
        errors = self.compute_loo_errors(np.hstack([vectors, probes / np.linalg.norm(probes)]))
        rank = vectors.shape[1]
        return np.column_stack([errors[:, :rank], errors[:, rank:].sum(axis=1)])

    def _approximate_errors(self, centered: np.ndarray, rotated: np.ndarray) -> np.ndarray:
        squares = np.square(rotated)
        remainder = (np.vecdot(centered, centered) - squares.sum(axis=1)).clip(min=0)
        return self._error_diagonals @ np.column_stack([squares, remainder]).T


def _index_groups(groups: np.ndarray) -> list[np.ndarray]:
    """Return the rows of the groups of each size, as arrays of shape (n_groups, size)."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = codes.argsort(kind="stable")
    return [order[sizes[codes[order]] == size].reshape(-1, size) for size in np.unique(sizes)]


def factorize_kernel(
    kernel: np.ndarray, test_kernel: np.ndarray, max_rank: int, min_penalty: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return training and test features with these kernels, or None if over `max_rank` are needed.

    This is a pivoted Cholesky decomposition. It omits only what `min_penalty` makes negligible.
    """
    tolerance = _PIVOT_TOLERANCE * kernel.diagonal().mean()
    factor, pivots, rank, _ = lapack.dpstrf(kernel, tolerance, lower=True)
    if rank > max_rank:
        return None
    factor, pivots = np.tril(factor[:, :rank]), pivots - 1
    if kernel.trace() - np.square(factor).sum() > _MAX_EIGENVALUE_ERROR * min_penalty:
        return None
    test_features = solve_triangular(factor[:rank], test_kernel[:, pivots[:rank]].T, lower=True)
    return factor[pivots.argsort()], test_features.T


def multiply_rows(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `rows @ matrix.T` for a column-major `matrix`.

    It uses SciPy's BLAS, as triangular products must. NumPy's has threads that would compete.
    """
    return get_blas_funcs("gemm", dtype=matrix.dtype)(1, matrix, rows.T).T


class KernelRidge(EigenRidge):
    """`EigenRidge` with precomputed matrices for each penalty, which halves a target's cost.

    The leave-one-out error is a quadratic form in the target. Only differences between penalties
    matter, so the last penalty's form is subtracted from the others, and is never evaluated.
    """

    def _prepare(self) -> None:
        if self._blocks:
            raise ValueError("KernelRidge takes no groups. Use EigenRidge.")
        super()._prepare()
        self._error_forms, self._to_predictions = [], []
        last_form = self._build_error_form(-1)
        for index, inverse in enumerate(self._inverses):
            self._to_predictions.append((self._vectors @ (self._projected * inverse).T).T)
            if index < len(self.penalties) - 1:
                form = self._build_error_form(index) - last_form
                self._error_forms.append(self._prepare_form(form).T)

    def _build_error_form(self, index: int) -> np.ndarray:
        root = self._vectors * np.sqrt(self._inverses[index])
        to_residuals = root @ root.T
        to_residuals /= self._leverages[index, :, None]
        return to_residuals.T @ to_residuals

    def _prepare_form(self, form: np.ndarray) -> np.ndarray:
        """Make one triangle alone give half the value of the symmetric form, at half the cost."""
        np.fill_diagonal(form, form.diagonal() / 2)
        return form

    def predict_centered(self, centered: np.ndarray) -> np.ndarray:
        multiply = get_blas_funcs("trmm", dtype=self._dtype)
        errors = np.zeros((len(self.penalties), len(centered)), self._dtype)
        for start in range(0, len(centered), _CHUNK_SIZE):
            chunk = np.ascontiguousarray(centered[span := slice(start, start + _CHUNK_SIZE)])
            for index, form in enumerate(self._error_forms):
                errors[index, span] = np.einsum("ij,ij->i", multiply(1, form, chunk.T).T, chunk)
        return self.apply_penalties(centered, self._count_penalties(errors.argmin(axis=0)))

    def apply_penalties(self, centered: np.ndarray, penalty_indices: np.ndarray) -> np.ndarray:
        predictions = np.empty((len(centered), len(self._projected)), self._dtype)
        for index in np.unique(penalty_indices):
            rows = penalty_indices == index
            predictions[rows] = multiply_rows(centered[rows], self._to_predictions[index])
        return predictions


class CrossValidatedRidge:
    """Out-of-fold predictions of ridge regression in primal form, for few features.

    Each fold subtracts its rows from the products of all rows, so all folds cost about two fits.

    Parameters
    ----------
    features : ndarray of shape (n_samples, n_features)
    folds : sequence of (test, excluded)
        Row indices. `excluded` holds `test` and any other rows that must not be trained on.
    penalty : float
        In units of the number of training rows; 0 gives least squares. The intercept is free.
    """

    def __init__(
        self, features: np.ndarray, folds: Sequence[tuple[np.ndarray, np.ndarray]], penalty: float
    ) -> None:
        self._design = np.column_stack([np.ones(len(features)), features])
        self._folds, self._readouts = folds, []
        gram = self._design.T @ self._design
        is_penalized = np.diag(np.arange(len(gram)) > 0)
        for test, excluded in folds:
            train_gram = gram - self._design[excluded].T @ self._design[excluded]
            train_gram += penalty * (len(features) - len(excluded)) * is_penalized
            inverse = np.linalg.pinv(train_gram, rtol=1e-12, hermitian=True)
            self._readouts.append(self._design[test] @ inverse)

    def predict(self, targets: np.ndarray) -> np.ndarray:
        """Return the out-of-fold predictions of `targets`, of shape (n_samples, n_targets)."""
        products = self._design.T @ targets
        predictions = np.empty(targets.shape)
        for (test, excluded), readout in zip(self._folds, self._readouts, strict=True):
            predictions[test] = readout @ (products - self._design[excluded].T @ targets[excluded])
        return predictions
