"""Ridge regression for many similar variants of each target, with a penalty for each variant.

The leave-one-out error is a quadratic form. A variant is the mean of all variants plus a small
deviation, so its error has three terms. That of the mean and the cross term are exact, and cost as
much as one target. That of the deviation alone is taken from the form's diagonal.
"""

from functools import cached_property

import numpy as np

from brainlike.stats.ridge import KernelRidge, PrimalRidge, multiply_rows


class TargetVariants:
    """Similar variants of each target, such as the means with one participant left out."""

    def __init__(self, centered: np.ndarray) -> None:
        """`centered` has shape (n_targets, n_variants, n_train), and mean 0 along its last axis."""
        self.rows = centered.reshape(-1, centered.shape[2])
        self.values, self.mean = centered, centered.mean(axis=1)
        deviations = centered - self.mean[:, None]
        self.squared_deviations = np.square(deviations, out=deviations)

    def compute_errors(self, products: np.ndarray, diagonals: np.ndarray) -> np.ndarray:
        """Return the values of quadratic forms, of shape (n_targets * n_variants, n_forms).

        `products`, of shape (n_targets, n_variants, n_forms), holds `variant @ form @ mean`, and
        `diagonals` has shape (n_forms, n_train).
        """
        errors = 2 * products - products.mean(axis=1, keepdims=True)
        errors += self.squared_deviations @ diagonals.T
        return errors.reshape(len(self.rows), len(diagonals))


class VariantRidge(KernelRidge):
    """`KernelRidge` for `TargetVariants`."""

    def _prepare_form(self, form: np.ndarray) -> np.ndarray:
        return form

    def predict_variants(self, variants: TargetVariants) -> np.ndarray:
        """Return predictions of shape (n_targets * n_variants, n_test), without the intercept."""
        shape = len(self.penalties), *variants.mean.shape
        transformed, diagonals = np.zeros(shape, self._dtype), np.zeros(shape[::2], self._dtype)
        for index, form in enumerate(self._error_forms):
            transformed[index] = multiply_rows(variants.mean, form)
            diagonals[index] = form.diagonal()
        products = variants.values @ transformed.transpose(1, 2, 0)
        indices = self._count_penalties(variants.compute_errors(products, diagonals).argmin(axis=1))
        return self.apply_penalties(variants.rows, indices)


class PrimalVariantRidge(PrimalRidge):
    """`PrimalRidge` for `TargetVariants`. It selects the same penalties as `VariantRidge`.

    With the hat matrix H and the weights W = diag(1 - H)**-2, the form is (I - H) W (I - H).
    """

    @cached_property
    def _form_diagonals(self) -> np.ndarray:
        row_count = len(self._vectors)
        basis, diagonals = np.column_stack([np.full(row_count, row_count**-0.5), self._vectors]), []
        for shrinkage, complement in zip(self._shrinkage, self._leverages, strict=True):
            weighted, shrunk = basis / complement[:, None], basis * np.r_[1, shrinkage]
            hat_term = np.vecdot(shrunk @ (weighted.T @ weighted), shrunk)
            diagonals.append((2 * complement - 1) / np.square(complement) + hat_term)
        return np.array(diagonals, self._dtype)

    def predict_variants(self, variants: TargetVariants) -> np.ndarray:
        """Return predictions of shape (n_targets * n_variants, n_test), without the intercept."""
        vectors, shrinkage = self._vectors, self._shrinkage.astype(self._dtype)
        rotated = (variants.rows @ vectors).reshape(*variants.values.shape[:2], -1)
        shrunk = rotated.mean(axis=1, keepdims=True) * shrinkage
        # W (I - H) mean, of shape (n_targets, n_penalties, n_train), and its eigenbasis image.
        weighted = np.tensordot(-shrunk, vectors.T, 1)
        weighted += variants.mean[:, None]
        weighted *= self._leverages**-2
        shrunk = np.tensordot(weighted, vectors, 1) * shrinkage
        products = variants.values @ weighted.mT - rotated @ shrunk.mT
        errors = variants.compute_errors(products, self._form_diagonals)
        indices = self._count_penalties(errors.argmin(axis=1))
        return rotated.reshape(len(indices), -1) * self._inverses[indices] @ self._projected.T
