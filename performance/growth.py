"""Scaling of predictors, activations and benchmark scores to ten times the input size."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from performance.timing import Measurement, make_row, time_call

from brainlike import LoadedModel, compute_activations, load_model_spec
from brainlike.benchmarks.datasets.lexical_decision import LexicalDecision
from brainlike.benchmarks.split import LayerValues, Split
from brainlike.core.schema import serialize
from brainlike.networks.activity import ActivationExtractor, compute_l2_norm
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.storage import NETWORK_CLASSES, StoredModel
from brainlike.predictors.settings import Predictor
from brainlike.predictors.values import read_values
from brainlike.registry import load_config
from brainlike.scoring.encoding import score_encoding
from brainlike.studies.people.data_set import Material

Workload = Callable[[], object]
rng = np.random.default_rng(0)


def prepare_feature_table(item_count: int, directory: Path) -> Workload:
    ids = [f"s{index}" for index in range(item_count)]
    pd.DataFrame(rng.normal(size=(item_count, 768)), pd.Index(ids, name="id")).to_csv(
        directory / "x.csv"
    )
    return lambda: read_values(Predictor(features=directory / "x.csv"), None, ids)


def prepare_encoding(item_count: int, directory: Path) -> Workload:
    x = rng.normal(size=(item_count, 768))
    covariates = rng.normal(size=(item_count, 3))
    responses = rng.normal(size=(15, item_count))
    return lambda: score_encoding(x, responses[..., None], covariates)


def prepare_recurrent_reader(item_count: int, directory: Path) -> Workload:
    config = load_config({})
    network = NETWORK_CLASSES["recurrent"].from_config(
        replace(config.model, kind="recurrent"), config.canvas, 10_000
    )
    images = rng.integers(
        256, size=(item_count, config.canvas.height, config.canvas.width), dtype=np.uint8
    )
    extractor = ActivationExtractor(
        network, list(map(str, range(item_count))), images, InferenceConfig(seed=0, each_step=True)
    )
    return lambda: (
        extractor.record(lambda _, x: compute_l2_norm(x)),
        extractor.compute_decisions(),
    )


def prepare_benchmark_score(item_count: int, directory: Path) -> Workload:
    items = pd.DataFrame(
        rng.normal(size=(item_count, 4)), columns=["value", "frequency", "length", "neighbours"]
    )
    items = items.assign(text=items.index.astype(str), quarter=items.index % 4)
    layers = LayerValues(pd.DataFrame(rng.normal(size=(item_count, 20))).add_prefix("layer"))
    split = Split.from_quarters(items["quarter"], "untouched", 1000, 0)
    return lambda: LexicalDecision().score(Material(items), layers, split)


def make_texts(text_count: int) -> list[str]:
    return ["".join(letters) for letters in rng.choice(list(ascii_uppercase), (text_count, 6))]


def prepare_reader(item_count: int, directory: Path) -> Workload:
    config, texts = load_config({}), make_texts(item_count)
    network = NETWORK_CLASSES["vgg"].from_config(config.model, config.canvas, 10_000)
    metadata = {"origin": {"settings": {"canvas": serialize(config.canvas)}}}
    reader = LoadedModel(StoredModel(network, make_texts(10_000), metadata))
    return lambda: (reader.activity(texts), reader.decision_time(texts))


def prepare_external_network(item_count: int, directory: Path) -> Workload:
    model, texts = load_model_spec("timm/test_resnet", pretrained=False), make_texts(item_count)
    return lambda: compute_activations(model, texts)


CASES = {
    "reading a table of 768 features": (prepare_feature_table, 560),
    "one layer's pattern beyond covariates": (prepare_encoding, 560),
    "steps and decisions of a recurrent `final`": (prepare_recurrent_reader, 200),
    "activity and decision times of a reader, from texts": (prepare_reader, 200),
    "activations of timm/test_resnet, from texts": (prepare_external_network, 50),
    "one model's score on lexical decision": (prepare_benchmark_score, 2000),
}


def measure() -> Iterator[Measurement]:
    for name, (prepare, base_size) in CASES.items():
        for size in (base_size, 10 * base_size):
            with TemporaryDirectory() as directory:
                yield make_row(
                    f"{name}, {size:,} items", time_call(prepare(size, Path(directory))), "s"
                )
