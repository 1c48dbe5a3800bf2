"""Classification accuracy and fine-tuning on labelled images."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.core.store import validate_cache_file
from brainlike.networks.external import ExternalNetwork
from brainlike.networks.storage import load_tensors, save_tensors
from brainlike.studies.colour.activations import normalize_images, to_image_tensor
from brainlike.studies.colour.images import ImageLoader
from brainlike.studies.colour.layout import UNCHANGED
from brainlike.studies.colour.settings import FineTuningRecipe, Transformation
from brainlike.studies.colour.transformations import transform_images

log = logging.getLogger(__name__)

FORMAT = 1
# Increment when the same settings and images give different weights, beyond rounding.
TRAINING_VERSION = 1
_MOMENTUM = 0.9
_CHECKPOINT_SECONDS = 120


def map_classes_to_outputs(classes: list[str], output_count: int) -> dict[str, int]:
    """Map classes to output indices: alphabetically if the counts match, else by ImageNet id."""
    if output_count == len(classes):
        return {label: index for index, label in enumerate(sorted(classes))}
    from timm.data import ImageNetInfo

    imagenet = {label: index for index, label in enumerate(ImageNetInfo().label_names())}
    unknown = sorted(set(classes) - imagenet.keys())
    if output_count != len(imagenet) or unknown:
        examples = f" ({', '.join(unknown[:5])}: no ImageNet id)" if unknown else ""
        raise InputError(
            f"The network has {output_count} outputs, but the images have {len(classes)} "
            f"classes{examples}. It needs one output per class, or ImageNet's 1,000 outputs and "
            "class directories named like n02123045. To ignore the labels, set colour.folder to "
            "the train directory."
        )
    return {label: imagenet[label] for label in classes}


class Classifier:
    """A network and a table of labelled images, which are loaded at the network's input size."""

    def __init__(
        self, network: ExternalNetwork, source: Path, images: pd.DataFrame, precision: torch.dtype
    ) -> None:
        self.network, self.precision = network, precision
        self.loader = ImageLoader(source, network.size)
        example = self.loader.stack([images["image"].iloc[0]])
        with torch.no_grad():
            logits = self._compute_logits(example, Transformation())
        classes = list(images["condition"].unique())
        self.output_indices = map_classes_to_outputs(classes, logits.shape[1])
        self.images = images.assign(target=images["condition"].map(self.output_indices))

    def _compute_logits(self, pixels: np.ndarray, transformation: Transformation) -> Tensor:
        device = self.network.mean.device
        images = transform_images(to_image_tensor(pixels, device), **vars(transformation))
        with torch.autocast(device.type, self.precision, self.precision != torch.float32):
            logits = self.network.network(normalize_images(self.network, images))
        if not isinstance(logits, Tensor) or logits.ndim != 2:
            raise InputError("Labelled images need logits of shape (n_images, n_classes).")
        return logits.float()

    def compute_ranks(self, conditions: dict[str, Transformation]) -> pd.DataFrame:
        """Rank the true class of each validation image. Ties count against the true class.

        Parameters
        ----------
        conditions : dict of Transformation
            Transformations to evaluate in addition to the unchanged images.

        Returns
        -------
        DataFrame
            One row per image and condition, with `rank` among all outputs and `rank_in_set` among
            the dataset's classes.
        """
        transformations = {UNCHANGED: Transformation()}
        transformations |= {name: t for name, t in conditions.items() if t != Transformation()}
        validation = self.images[self.images["validated"]]
        class_outputs = list(self.output_indices.values())
        names, rows = list(validation["image"]), []
        for condition, transformation in transformations.items():
            log.info("Classifying %d %s images", len(validation), condition)
            scores = self._iter_logits(names, transformation)
            for image, target, logits in zip(names, validation["target"], scores, strict=True):
                outranks = ~(logits < logits[target])
                rank, rank_in_set = int(outranks.sum()), int(outranks[class_outputs].sum())
                rows.append((image, condition, rank, rank_in_set))
        return pd.DataFrame(rows, columns=["image", "condition", "rank", "rank_in_set"])

    @torch.no_grad()
    def _iter_logits(self, names: list[str], transformation: Transformation) -> Iterator[Tensor]:
        # An outer autocast context caches the converted weights across batches.
        with torch.autocast(self.network.mean.device.type, enabled=False):
            for batch in self.loader.iter_batches(names):
                yield from self._compute_logits(batch, transformation).cpu()

    def iter_training_batches(
        self, recipe: FineTuningRecipe, seed: int, first_step: int = 0
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of the image table for each fine-tuning step."""
        train = self.images[self.images["split"] == "train"]
        for step in range(first_step, recipe.steps):
            yield train.iloc[_sample_batch_indices(step, len(train), recipe, seed)]

    def fine_tune(
        self,
        transformation: Transformation,
        recipe: FineTuningRecipe,
        seed: int,
        checkpoint_path: Path,
    ) -> None:
        """Fine-tune all weights in place on transformed training images.

        Dropout and batch norm stay in evaluation mode, and the batches depend only on `seed`, so
        two runs differ only in `transformation`.

        Parameters
        ----------
        transformation : Transformation
            Applied to every training image.
        recipe : Tuning
            Step count, batch size and initial learning rate.
        seed : int
            Determines the batches.
        checkpoint_path : Path
            Training resumes from this file if it exists. The final file is valid as a network's
            `weights`.
        """
        network, steps, completed_steps = self.network.network, recipe.steps, 0
        optimiser = torch.optim.SGD(network.requires_grad_().parameters(), momentum=_MOMENTUM)
        if validate_cache_file(checkpoint_path):
            state = load_tensors(checkpoint_path)
            network.load_state_dict(state["state_dict"])
            if (completed_steps := state["step"]) < steps:
                optimiser.load_state_dict(state["optimiser"])
            log.info("Restored %d of %d steps from %s", completed_steps, steps, checkpoint_path)
            del state
        last_save_time = time.monotonic()
        batches = self.iter_training_batches(recipe, seed, completed_steps)
        for step, batch in enumerate(batches, completed_steps):
            logits = self._compute_logits(self.loader.stack(list(batch["image"])), transformation)
            targets = torch.tensor(batch["target"].to_numpy(), device=logits.device)
            loss = torch.nn.functional.cross_entropy(logits, targets)
            if not loss.isfinite():
                raise InputError(
                    f"Fine-tuning diverged: the loss is {loss.item()} at step {step + 1}. Lower "
                    f"colour.fine_tuning.learning_rate from {recipe.learning_rate:g}."
                )
            loss.backward()
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
            is_last_step = step + 1 == steps
            if is_last_step or time.monotonic() - last_save_time > _CHECKPOINT_SECONDS:
                log.info("Step %d of %d: loss %.3f", step + 1, steps, loss.item())
                state = {"format": FORMAT, "step": step + 1, "state_dict": network.state_dict()}
                if not is_last_step:
                    state["optimiser"] = optimiser.state_dict()
                save_tensors(state, checkpoint_path)
                last_save_time = time.monotonic()


def _sample_batch_indices(
    step: int, image_count: int, recipe: FineTuningRecipe, seed: int
) -> np.ndarray:
    batch_size = recipe.batch_size
    epoch, batch_index = divmod(step, max(1, image_count // batch_size))
    rng = np.random.default_rng(derive_seed(seed, "colour batches", epoch))
    return rng.permutation(image_count)[batch_index * batch_size : (batch_index + 1) * batch_size]


def compute_weight_changes(before: ExternalNetwork, after: ExternalNetwork) -> pd.DataFrame:
    """Return the relative L2 norm of the weight change in each convolutional or dense layer."""
    tuned = after.network.state_dict()
    changes = [
        (name.removesuffix(".weight"), float((tuned[name].cpu() - weight).norm() / weight.norm()))
        for name, weight in before.network.state_dict().items()
        if name.endswith("weight") and weight.ndim > 1
    ]
    return pd.DataFrame(changes, columns=["layer", "change"])
