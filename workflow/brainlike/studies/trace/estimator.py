"""TRACE as a scikit-learn transformer and classifier."""

from dataclasses import fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from brainlike.studies.trace.networks import train_autoencoder
from brainlike.studies.trace.settings import AutoencoderRecipe

_FLOAT_DTYPES = [np.float64, np.float32]


class TRACE(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Task-relevant autoencoder: an autoencoder with a linear classifier on its bottleneck.

    The loss is the mean squared error plus `classifier_weight` times the cross-entropy. Features
    should have a standard deviation of about 1, or lie between 0 and 1.

    Parameters
    ----------
    bottleneck : int, default=2
        Number of bottleneck units.
    classifier_weight : float, default=0.01
        Weight of the cross-entropy. 0 gives a plain autoencoder, whose classifier is untrained.
    hidden : int, default=256
        Number of tanh units in the hidden layer of the encoder, and in that of the decoder.
    epochs : int, default=100
        Number of passes over the samples, unless `max_steps` is reached first.
    max_steps : int, default=800
        Maximum number of optimizer steps.
    batch_size : int, default=64
        Maximum number of samples in a step.
    learning_rate : float, default=0.003
        Initial learning rate of Adam. It decays linearly to zero.
    random_state : int, RandomState or None, default=None
        Determines the initial weights and the order of the batches.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    network_ : Autoencoder
        The trained network.
    """

    def __init__(
        self,
        bottleneck: int = 2,
        *,
        classifier_weight: float = 0.01,
        hidden: int = 256,
        epochs: int = 100,
        max_steps: int = 800,
        batch_size: int = 64,
        learning_rate: float = 0.003,
        random_state: Any = None,
    ) -> None:
        self.bottleneck = bottleneck
        self.classifier_weight = classifier_weight
        self.hidden = hidden
        self.epochs = epochs
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : TRACE
        """
        for name in ("bottleneck", "hidden", "epochs", "max_steps", "batch_size"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_scalar(self.classifier_weight, "classifier_weight", Real, min_val=0)
        check_scalar(
            self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither"
        )
        samples, targets = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        recipe = AutoencoderRecipe(
            **{field.name: getattr(self, field.name) for field in fields(AutoencoderRecipe)}
        )
        self.network_ = train_autoencoder(
            torch.tensor(samples),
            torch.tensor(labels),
            recipe,
            bottleneck=self.bottleneck,
            class_count=len(self.classes_),
            classifier_weight=float(self.classifier_weight),
            seed=seed,
        )
        self._n_features_out = self.bottleneck
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Encode samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, bottleneck)
        """
        return self._encode(X)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Reconstruct samples from their bottleneck codes.

        Parameters
        ----------
        X : array-like of shape (n_samples, bottleneck)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        check_is_fitted(self)
        codes = check_array(X, dtype=_FLOAT_DTYPES)
        if codes.shape[1] != self._n_features_out:
            raise ValueError(
                f"X must have bottleneck={self._n_features_out} columns, got {codes.shape[1]}."
            )
        return self.network_.inverse_transform(codes)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the class probabilities of the bottleneck's classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns are in the order of `classes_`.
        """
        codes = self._encode(X)
        return self.network_.predict_proba(codes)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _encode(self, X: ArrayLike) -> np.ndarray:
        """Return the codes as an array, even if `set_output` makes `transform` give a DataFrame."""
        check_is_fitted(self)
        return self.network_.transform(validate_data(self, X, dtype=_FLOAT_DTYPES, reset=False))
