"""Surprisal against minicons, and ResNet-50 activations against a plain loop with forward hooks.

Both models are downloaded from Hugging Face on first use. Loading them is not timed.
"""

from collections.abc import Callable, Iterator
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch
from minicons.scorer import IncrementalLMScorer
from performance.timing import Measurement, time_interleaved
from PIL import Image
from skimage.data import coffee
from wordfreq import top_n_list, word_frequency

import brainlike

LANGUAGE_MODEL, VISION_MODEL = "distilbert/distilgpt2", "resnet50.a1_in1k"
VISION_LAYERS = ["layer4", "global_pool"]
PASSAGE_LENGTH = 500  # minicons has no sliding window, so a passage must fit the model
BASELINE_BATCH_SIZE = 32


def compare_with_baseline(
    name: str, compute: Callable[[], np.ndarray], compute_baseline: Callable[[], np.ndarray]
) -> Measurement:
    """Time both functions, and assert that their results are equal up to rounding."""
    results: list[np.ndarray] = []
    seconds, baseline = time_interleaved(
        lambda: results.append(compute()), lambda: results.append(compute_baseline()), repeats=0
    )
    actual, expected = results
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < 1e-4 * np.abs(expected).max()
    return Measurement(name, seconds, baseline, "s", baseline / seconds)


def sample_words(scorer: IncrementalLMScorer, token_count: int) -> list[str]:
    """Draw English words by their frequency, until they have `token_count` tokens in all."""
    vocabulary = [word for word in top_n_list("en", 30_000) if word.isascii() and word.isalpha()]
    frequencies = np.array([word_frequency(word, "en") for word in vocabulary])
    rng = np.random.default_rng(0)
    words = rng.choice(vocabulary, token_count, p=frequencies / frequencies.sum()).tolist()
    lengths = [len(ids) for ids in scorer.tokenizer([f" {word}" for word in words]).input_ids]
    return words[: np.searchsorted(np.cumsum(lengths), token_count) + 1]


def measure_surprisal(token_count: int) -> Iterator[Measurement]:
    model = brainlike.load_model_spec(f"huggingface/{LANGUAGE_MODEL}", "surprisal")
    scorer = IncrementalLMScorer(LANGUAGE_MODEL, "cpu")
    words = sample_words(scorer, token_count)
    passages = np.arange(len(words)) // PASSAGE_LENGTH
    ends = np.cumsum(np.random.default_rng(0).integers(6, 16, len(words)))
    sentences = np.split(words, ends[ends < len(words) - 1])
    sentences.sort(key=len)  # so that minicons pads as little as possible
    contexts, targets = [" ".join(s[:-1]) for s in sentences], [str(s[-1]) for s in sentences]

    def score_passages_with_minicons() -> np.ndarray:
        bits: list[float] = []
        for passage in batched(words, PASSAGE_LENGTH, strict=False):
            options = {"surprisal": True, "base_two": True, "bos_token": True}
            (tokens,) = scorer.token_score(" ".join(passage), **options)
            for index, (token, value) in enumerate(tokens[1:]):
                starts_word = index == 0 or token.startswith(scorer.bow_symbol)
                bits.append(value if starts_word else bits.pop() + value)
        return np.array(bits)

    def score_targets_with_minicons() -> np.ndarray:
        options = {"reduction": lambda x: -x.sum().item(), "base_two": True, "bos_token": True}
        batches = batched(zip(contexts, targets, strict=True), BASELINE_BATCH_SIZE, strict=False)
        columns = (map(list, zip(*batch, strict=True)) for batch in batches)
        return np.concatenate([scorer.conditional_score(*pair, **options) for pair in columns])

    name = f"surprisal in distilgpt2 against minicons, {token_count:,} tokens"
    yield compare_with_baseline(
        f"{name}: every word of passages",
        lambda: model.compute_activations(words, groups=passages)["surprisal"][:, 0],
        score_passages_with_minicons,
    )
    yield compare_with_baseline(
        f"{name}: last word of sentences",
        lambda: model.compute_activations(targets, contexts)["surprisal"][:, 0],
        score_targets_with_minicons,
    )


def write_photographs(directory: Path, image_count: int) -> list[Path]:
    """Save random crops of a photograph as JPEG files of 500 x 375 pixels, as in ImageNet."""
    photograph, rng = Image.fromarray(coffee()), np.random.default_rng(0)
    paths = [directory / f"{index}.jpg" for index in range(image_count)]
    for path in paths:
        left, top = rng.integers([100, 25]).tolist()
        photograph.crop((left, top, left + 500, top + 375)).save(path)
    return paths


def measure_activations(image_count: int) -> Measurement:
    model = brainlike.load_model_spec(f"timm/{VISION_MODEL}", VISION_LAYERS)
    network = timm.create_model(VISION_MODEL, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

    @torch.inference_mode()
    def extract_with_hooks() -> np.ndarray:
        outputs: dict[str, list[torch.Tensor]] = {layer: [] for layer in VISION_LAYERS}
        for layer, parts in outputs.items():
            network.get_submodule(layer).register_forward_hook(
                lambda _, __, output, parts=parts: parts.append(output.flatten(1))
            )
        for batch in batched(paths, BASELINE_BATCH_SIZE, strict=False):
            network(torch.stack([transform(Image.open(path).convert("RGB")) for path in batch]))
        return np.hstack([torch.cat(parts) for parts in outputs.values()])

    with TemporaryDirectory() as directory:
        paths = write_photographs(Path(directory), image_count)
        return compare_with_baseline(
            f"activations in ResNet-50 against a hook loop, {image_count:,} JPEG files",
            lambda: np.hstack(list(model.compute_activations(paths).values())),
            extract_with_hooks,
        )


def measure(token_count: int = 10_000, image_count: int = 1000) -> Iterator[Measurement]:
    yield from measure_surprisal(token_count)
    yield measure_activations(image_count)
