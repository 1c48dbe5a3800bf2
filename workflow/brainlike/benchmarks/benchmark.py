"""The public interface of the benchmarks. It needs neither Snakemake nor a study directory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brainlike.benchmarks.baselines import index_texts, reduce_activations
from brainlike.benchmarks.dataset import Context, DataSet, Material, load_dataset
from brainlike.benchmarks.datasets import BUILTIN_DEFINITIONS, PAPER_NOISE
from brainlike.benchmarks.items import ItemRenderer, read_items
from brainlike.benchmarks.split import LayerValues, Split
from brainlike.core.downloads.settings import DatasetManifest, ManifestEntry
from brainlike.core.downloads.steps import ensure_downloaded
from brainlike.core.errors import InputError
from brainlike.core.schema import deserialize
from brainlike.models.base import Model, PixelModel, compute_activations, validate_layers
from brainlike.networks.settings import VISIBLE_FRACTION, InferenceConfig, select_layers
from brainlike.planning.config import load_defaults
from brainlike.scoring.score import Score
from brainlike.stimuli.settings import PAPER_CANVAS, Canvas, RenderingConfig

_PAIR_CHUNK_SIZE = 1024


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A human data set with its metrics, split and noise ceilings, as `load_benchmark` returns it.

    Attributes
    ----------
    stimuli : list of str, length n_stimuli
        The texts whose activations `score` takes, in that order.
    items : DataFrame with n_items rows
        The scored units: single texts (`text`), or pairs (`text` and `other`).
    noise_ceilings : dict of str to float
        The noise ceiling of each metric that has one.
    dataset : DataSet
        Its `title`, `language`, `metrics` and `method` describe the benchmark.
    """

    dataset: DataSet
    data: Material = field(repr=False)
    split: Split = field(repr=False)

    @property
    def items(self) -> pd.DataFrame:
        return self.data.items

    @property
    def stimuli(self) -> list[str]:
        return index_texts(self.items)[1]

    @cached_property
    def noise_ceilings(self) -> dict[str, float]:
        ceilings = self.dataset.compute_ceilings(self.data)
        return {metric: value for metric, value in ceilings.items() if not np.isnan(value)}

    def render_stimuli(self, canvas: Canvas | None = None) -> np.ndarray:
        """Render `stimuli` in their original letter case, including the pixel noise of `meg`.

        Parameters
        ----------
        canvas : Canvas, optional
            Size and grey levels of the images. By default 224 by 224 pixels.

        Returns
        -------
        images : ndarray of shape (n_stimuli, height, width)
            Grey levels from 0 to 255.
        """
        keys = [] if "other" in self.items else [self.items["id"], self.items["condition"]]
        renderer = self._make_renderer(canvas or PAPER_CANVAS)
        return np.stack([*map(renderer.render_item, self.stimuli, *keys, strict=True)])

    def score(self, activations: Mapping[str, ArrayLike] | ArrayLike) -> dict[str, Score]:
        """Score activations against the human data.

        Each layer is reduced to its L2 norm for single texts, or to the cosine similarity for
        pairs. A layer of one feature, such as surprisal, is used as it is for single texts, and is
        skipped for pairs. One layer and its sign are selected on the design half, and scored on
        the test half. If `selected_layer` starts with "−", the score is that of the negated layer.

        Parameters
        ----------
        activations : array-like of shape (n_stimuli, n_features), or a mapping of layers to these
            Rows are in the order of `stimuli`. A single array is the layer `features`.

        Returns
        -------
        scores : dict of str to Score
            One entry per metric. The first is the benchmark's primary metric.
        """
        layers = activations if isinstance(activations, Mapping) else {"features": activations}
        return self.score_layer_values(LayerValues(_reduce_layers(self.items, layers)))

    def score_layer_values(self, responses: LayerValues) -> dict[str, Score]:
        # `responses` is already reduced to one value per item and layer.
        scores = self.dataset.score(self.data, responses, self.split)
        shape, primary_metric = (1 + self.split.n_resamples,), next(iter(self.dataset.metrics))
        if primary_metric not in scores or any(
            np.shape(getattr(score, "samples", ())) != shape for score in scores.values()
        ):
            raise InputError(
                f"{self.dataset.title}: `score` must map {primary_metric!r} and each other metric "
                f"to Score.from_samples(samples), with samples of shape {shape}."
            )
        return {
            metric: replace(score, noise_ceiling=self.noise_ceilings.get(metric))
            for metric, score in scores.items()
        }

    def _make_renderer(
        self,
        canvas: Canvas,
        letter_case: str = "as_typed",
        capital_height: float = RenderingConfig.capital_height,
        visible_fraction: float = 1,
    ) -> ItemRenderer:
        rendering = RenderingConfig(**PAPER_NOISE, capital_height=capital_height)
        language, seed = self.dataset.language, self.split.seed
        return ItemRenderer(
            self.items, language, letter_case, canvas, rendering, seed, visible_fraction
        )


def load_benchmark(
    name: str | Path,
    data_dir: str | Path | None = None,
    *,
    half: Literal["untouched", "design"] = "untouched",
    max_items: int = 4000,
    n_resamples: int = 1000,
    random_state: int = 0,
) -> Benchmark:
    """Load a benchmark of human reading. The defaults are those of `snakemake people`.

    Parameters
    ----------
    name : str or Path
        `lexical_decision`, `pseudowords`, `megalex`, `english_words`, `form_priming`, `lindborg`,
        `kiloword`, `letter_similarity`, `meg`, or the path of a `FILE.py` that defines a `DataSet`.
        That file is executed.
    data_dir : str or Path, optional
        The directory of downloads, by default `resources/downloads` in the working directory.
        Missing files are downloaded into it, and existing ones are verified by checksum.
    half : {"untouched", "design"}
        The half of the items that is scored. Use "design" during model development, so that the
        untouched half remains a valid test set.
    max_items : int
        The maximum number of lexical decision items or `form_priming` targets, at least 40.
    n_resamples : int
        The number of bootstrap resamples for each interval, at least 100.
    random_state : int
        Seed of the resamples and of the generated `meg` stimuli. It does not affect the split.

    Returns
    -------
    benchmark : Benchmark
    """
    definition = BUILTIN_DEFINITIONS.get(str(name)) or Path(str(name)).expanduser()
    if definition.suffix != ".py" or not definition.is_file():
        raise InputError(
            f"name must be one of {', '.join(BUILTIN_DEFINITIONS)} or the path of an existing "
            f"FILE.py, got {name!r}."
        )
    if half not in ("untouched", "design"):
        raise InputError(f"half must be 'untouched' or 'design', got {half!r}.")
    for parameter, value, minimum in (
        ("max_items", max_items, 40),
        ("n_resamples", n_resamples, 100),
        ("random_state", random_state, 0),
    ):
        if not isinstance(value, Integral) or value < minimum:
            raise InputError(
                f"{parameter} must be an integer of at least {minimum}, got {value!r}."
            )
    config, dataset = load_defaults("laptop"), load_dataset(definition.resolve())
    settings = {key: config[key] for key in ("lexicon", "canvas")}
    settings |= {key: config["stimuli"][key] for key in ("per_condition", "lengths")}
    settings |= {"language": dataset.language, "rendering": {}}
    settings |= {"max_items": int(max_items), "seed": int(random_state)}
    settings["data_dir"] = Path(data_dir or config["data_dir"]).expanduser()
    context = deserialize(Context, settings)
    files = _fetch_files(dataset, config["datasets"], context.data_dir)
    data = read_items(dataset, definition, files, context)
    return Benchmark(
        dataset, data, Split.from_quarters(data.items["quarter"], half, n_resamples, context.seed)
    )


def score_model(model: Model, benchmark: Benchmark) -> dict[str, Score]:
    """Compute a model's activations on a benchmark's stimuli, and score them.

    An image network is measured as in `snakemake people`: its layers are reduced batch by batch,
    without pooling, so memory use stays low. A trained reader also contributes its time steps,
    its decision time and its priming effect. Any other model is given the texts.

    Parameters
    ----------
    model : Model
        The result of `load_model_spec` or `load`, or any object with `compute_activations`.
    benchmark : Benchmark
        The result of `load_benchmark`.

    Returns
    -------
    scores : dict of str to Score
        One entry per metric. The first is the benchmark's primary metric.
    """
    if not isinstance(benchmark, Benchmark):
        raise InputError(f"benchmark must be the result of load_benchmark, got {benchmark!r:.60}.")
    items = benchmark.items
    if isinstance(model, Model) and (responses := _extract_from_images(model, benchmark)):
        return benchmark.score_layer_values(responses)
    if benchmark.dataset.paper_protocol and isinstance(model, Model):
        raise InputError(
            f"model must be an image network for {benchmark.dataset.title!r}, whose conditions "
            f"differ as images, got {type(model).__name__}. If it takes images, pass its "
            "activations on benchmark.render_stimuli() to benchmark.score."
        )
    chunk_size = _PAIR_CHUNK_SIZE if "other" in items else len(items)
    chunks = (items.iloc[start : start + chunk_size] for start in range(0, len(items), chunk_size))
    parts = [_reduce_layers(c, compute_activations(model, index_texts(c)[1])) for c in chunks]
    return benchmark.score_layer_values(LayerValues(pd.concat(parts, ignore_index=True)))


def _extract_from_images(model: Model, benchmark: Benchmark) -> LayerValues | None:
    """Return the layer values of a built-in image model, or None for any other model."""
    if not hasattr(model, "canvas"):  # other models do not need PyTorch
        return None
    from brainlike.benchmarks.extraction import PixelBaseline, extract_layer_values
    from brainlike.models.vision import ImageModel, LoadedModel, PretrainedModel

    if not isinstance(model, ImageModel | PixelModel):
        return None
    reader = model if isinstance(model, LoadedModel) else None
    network = (
        model.network if isinstance(model, ImageModel) else PixelBaseline(model.canvas.background)
    )
    if reader:
        renderer = benchmark._make_renderer(model.canvas, reader.letter_case, reader.capital_height)
    else:
        may_crop = isinstance(model, PretrainedModel) and model.network.preprocessing.may_crop
        fraction = VISIBLE_FRACTION if may_crop else 1
        renderer = benchmark._make_renderer(model.canvas, visible_fraction=fraction)
    values, _ = extract_layer_values(
        network,
        benchmark.dataset,
        benchmark.items,
        renderer,
        InferenceConfig(
            seed=getattr(model, "seed", 0), batch_norm="whole_set" if reader else "running"
        ),
        is_reader=bool(reader and reader.words),
    )
    if reader and reader.layers:
        layers = values.columns.str.replace(r" step \d+$", "", regex=True)
        values = values.loc[:, layers.isin(select_layers(layers.unique(), reader.layers))]
    return LayerValues(values.astype(float))


def _reduce_layers(items: pd.DataFrame, activations: Any) -> pd.DataFrame:
    layers = validate_layers("activations", activations, len(index_texts(items)[1]))
    values = reduce_activations(items, {str(k): v.astype(float) for k, v in layers.items()})
    if values.empty:
        raise InputError(
            "activations must have a layer with at least 2 features, because pairs are compared "
            "by cosine similarity, got only layers with 1 feature."
        )
    return values


def _fetch_files(dataset: DataSet, manifest: Mapping[str, Any], data_dir: Path) -> list[Path]:
    """Return the data set's files, after downloading or verifying those of the manifest."""
    if not dataset.download:
        if missing := [file for file in dataset.files if not Path(file).is_file()]:
            raise InputError(f"{dataset.title}: `files` lists {missing[0]}, which does not exist.")
        return list(map(Path, dataset.files))
    if dataset.download not in manifest:
        raise InputError(
            f"{dataset.title}: `download` must be one of {', '.join(manifest)}, got "
            f"{dataset.download!r}."
        )
    entry, directory = (
        deserialize(DatasetManifest, manifest[dataset.download]),
        data_dir / dataset.download,
    )
    return [
        ensure_downloaded(
            ManifestEntry(name=name, path=directory / name, file=file, dataset=entry, state=None)
        )
        for name, file in entry.files.items()
    ]
