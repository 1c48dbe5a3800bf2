"""Models that take images: any observable network, and the readers that brainlike trains."""

import hashlib
from collections.abc import Iterable
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.models.base import StimulusBatch, render_stimuli, select_layers, validate_stimuli
from brainlike.networks.activity import ActivationExtractor, to_object_array
from brainlike.networks.base import ObservableNetwork
from brainlike.networks.external import ExternalNetwork
from brainlike.networks.settings import VISIBLE_FRACTION, InferenceConfig
from brainlike.networks.storage import StoredModel
from brainlike.stimuli.settings import PAPER_CANVAS, Canvas, RenderingConfig
from brainlike.stimuli.writing import apply_letter_case

_CAPITAL_FRACTION = 0.616  # of the line height, the unit of training sizes, in the default font
_TEXT_SIZE_COUNT = 12


class ImageModel:
    """A network with the rendering of its input. No stimulus affects another's activations.

    Parameters
    ----------
    network : torch.nn.Module
        A network that follows the calling convention of `ObservableNetwork`.
    canvas : Canvas
        Size and grey levels of the rendered stimuli. Texts are drawn as typed.
    seed : int
        Seed of the unit noise, if the network has any.
    layers : sequence of str, optional
        The layers that `compute_activations` returns. By default all.
    max_features : int, optional
        Larger feature maps are average-pooled to at most this many features.
    """

    def __init__(
        self,
        network: ObservableNetwork,
        canvas: Canvas = PAPER_CANVAS,
        seed: int = 0,
        layers: Iterable[str] | None = None,
        max_features: int | None = None,
    ) -> None:
        self.network, self.canvas, self.seed = network, canvas, seed
        self.layers, self.max_features = layers, max_features

    def compute_activations(
        self, stimuli: StimulusBatch, *, each_step: bool = False
    ) -> dict[str, np.ndarray]:
        """Compute the activations of each layer.

        Parameters
        ----------
        stimuli : sequence of str, Path, PIL.Image.Image or ndarray, length n_stimuli
            Texts or images. A reader sees images in greyscale, on its canvas.
        each_step : bool
            If True, a reader with time steps has a layer per step, such as `fc1 step 2`.

        Returns
        -------
        activations : dict of str to ndarray of shape (n_stimuli, n_features)
        """
        features = self._make_extractor(stimuli, each_step).compute_features(self.max_features)
        return {layer: features[layer] for layer in select_layers(features, self.layers)}

    def pictures(self, stimuli: StimulusBatch) -> np.ndarray:
        """Return the network's input: grey levels of shape (n_stimuli, height, width)."""
        return render_stimuli(validate_stimuli(stimuli), self.canvas, self.seed)

    def _make_extractor(
        self, stimuli: StimulusBatch, each_step: bool = False
    ) -> ActivationExtractor:
        images = self.pictures(stimuli)
        ids = [hashlib.sha256(image).hexdigest() for image in images]  # they seed the unit noise
        return ActivationExtractor(
            self.network, ids, images, InferenceConfig(seed=self.seed, each_step=each_step)
        )


class PretrainedModel(ImageModel):
    """An external network. Images reach its own preprocessing in colour and at full size."""

    network: ExternalNetwork

    def _make_extractor(
        self, stimuli: StimulusBatch, each_step: bool = False
    ) -> ActivationExtractor:
        stimuli = validate_stimuli(stimuli)
        rendered = iter(render_stimuli([s for s in stimuli if isinstance(s, str)], self.canvas))
        images = [
            self._pad_text_image(next(rendered)) if isinstance(stimulus, str) else stimulus
            for stimulus in stimuli
        ]
        ids = list(map(str, range(len(images))))
        inference = InferenceConfig(seed=self.seed)
        return ActivationExtractor(self.network, ids, to_object_array(images), inference)

    def _pad_text_image(self, image: np.ndarray) -> np.ndarray:
        """Widen the margins of a text that a library's centre crop would cut."""
        ink_columns = np.flatnonzero((image != self.canvas.background).any(axis=0))
        centre = image.shape[1] / 2
        radius = np.abs(ink_columns + 0.5 - centre).max(initial=0)
        padding = ceil(radius / VISIBLE_FRACTION - centre) * self.network.preprocessing.may_crop
        return np.pad(image, max(0, padding), constant_values=self.canvas.background)


class LoadedModel(ImageModel):
    """A trained reader, as `brainlike.load` returns it.

    Attributes
    ----------
    words : list of str
        The vocabulary, in the order of the output units.
    capital_height : float
        The height of the capitals of rendered texts, in the paper's pixels. It is the default of
        `stimuli.capital_height` if training included that size, and else the mean training size.
    """

    def __init__(
        self,
        stored: StoredModel,
        seed: int = 0,
        layers: Iterable[str] | None = None,
        max_features: int | None = None,
    ) -> None:
        origin = stored.facts.get("origin", {})
        config: dict[str, Any] = origin.get("settings") or origin.get("setup") or {}
        canvas = Canvas(**config["canvas"]) if config else PAPER_CANVAS
        super().__init__(stored.network, canvas, seed, layers, max_features)
        self.stored, self.words = stored, stored.words

        sizes = config.get("model", {}).get("sizes") or config.get("text", {}).get("sizes")
        default = RenderingConfig.capital_height
        smallest, largest = np.multiply(sizes, _CAPITAL_FRACTION) if sizes else (default, default)
        is_trained = smallest <= default <= largest
        self.capital_height = default if is_trained else float(smallest + largest) / 2
        self._min_capital_height = float(smallest)

        letters = "".join(self.words)
        self._language = "tr" if "İ" in letters else "el" if "Σ" in letters else ""
        mixed_case = config.get("mixed_case") or config.get("model", {}).get("mixed_case")
        if letters == letters.upper() and not mixed_case:
            self.letter_case = "upper"
        else:
            self.letter_case = "lower" if letters == letters.lower() else "as_typed"

    def read(self, stimuli: StimulusBatch) -> list[str]:
        """Return the predicted word for each of `stimuli`, which are texts or images."""
        return [self.words[index] for index in self._compute_decisions(stimuli)[1]]

    def decision_time(
        self, stimuli: StimulusBatch, primes: StimulusBatch | None = None
    ) -> np.ndarray:
        """Compute the time at which the first word unit reaches the decision threshold.

        Parameters
        ----------
        stimuli : sequence of str, Path, PIL.Image.Image or ndarray, length n_stimuli
            The targets.
        primes : sequence of the same types, length n_stimuli, optional
            Each is presented for one time step before its target.

        Returns
        -------
        times : ndarray of shape (n_stimuli,)
            In units of one complete presentation. A lexical reader gives lexical decision times
            in ms.
        """
        stimuli, prime_images = validate_stimuli(stimuli), None
        if primes is not None:
            prime_images = self.pictures(validate_stimuli(primes, "primes"))
            if len(prime_images) != len(stimuli):
                raise InputError(
                    "primes and stimuli must have the same length, got "
                    f"{len(prime_images)} and {len(stimuli)}."
                )
        return self._compute_decisions(stimuli, prime_images)[0]

    def activity(self, stimuli: StimulusBatch, *, each_step: bool = False) -> pd.DataFrame:
        """Compute the L2 norm of each layer's activations, without z-scoring.

        Parameters
        ----------
        stimuli : sequence of str, Path, PIL.Image.Image or ndarray, length n_stimuli
            Texts or images.
        each_step : bool
            If True, a reader with time steps has a layer per step, such as `fc1 step 2`.

        Returns
        -------
        activity : DataFrame with n_stimuli * n_layers rows
            The columns are `text`, `layer` and `activity`.
        """
        stimuli = validate_stimuli(stimuli)
        norms = self._make_extractor(stimuli, each_step).compute_norms()
        texts = [
            str(stimulus) if isinstance(stimulus, str | Path) else f"picture {number}"
            for number, stimulus in enumerate(stimuli, 1)
        ]
        wide = pd.DataFrame(norms, pd.Index(texts, name="text")).rename_axis(columns="layer")
        return wide.stack().rename("activity").reset_index()

    def pictures(self, stimuli: StimulusBatch) -> np.ndarray:
        """Return the network's input: grey levels of shape (n_stimuli, height, width).

        Texts get the letter case and the size of the training words. As in training, a text that
        is too wide for the canvas is drawn smaller.
        """
        stimuli = [
            apply_letter_case(item, self._language, self.letter_case)
            if isinstance(item, str)
            else item
            for item in validate_stimuli(stimuli)
        ]
        smallest = min(self._min_capital_height, self.capital_height)
        heights = np.linspace(self.capital_height, smallest, _TEXT_SIZE_COUNT).tolist()
        return render_stimuli(
            stimuli, self.canvas, self.seed, capital_heights=heights, adapt_text=True
        )

    def _compute_decisions(
        self, stimuli: StimulusBatch, prime_images: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if not self.words:
            raise InputError("This model was not trained on words, so it has no word units.")
        return self._make_extractor(stimuli).compute_decisions(prime_images)
