import numpy as np
import pytest
import torch
from scipy.special import expit

from brainlike.studies.story import training
from brainlike.studies.story.networks import compute_mean_embeddings, compute_window_states
from brainlike.studies.story.representations import NETWORKS
from brainlike.studies.story.settings import LanguageModelConfig
from helpers import build_partial_config

BOOK = torch.arange(600) % 7
RECIPE = build_partial_config(
    LanguageModelConfig,
    {"size": 6, "sequence": 8, "batch": 8, "learning_rate": 0.05, "dropout": 0.1, "epochs": 4},
)


def compute_reference_states(model, name, words):
    w_in, w_hidden, b_in, b_hidden = (p.detach().numpy() for p in model.recurrence.parameters())
    hidden = memory = np.zeros(RECIPE.size)
    for vector in model.embedding.weight.detach().numpy()[words]:
        preactivation = w_in @ vector + w_hidden @ hidden + b_in + b_hidden
        if name == "RNN":
            hidden = np.tanh(preactivation)
            continue
        i, f, candidate, o = np.split(preactivation, 4)
        gates = {"input": expit(i), "forget": expit(f), "output": expit(o), NETWORKS[name]: 1}
        memory = gates["forget"] * memory + gates["input"] * np.tanh(candidate)
        hidden = gates["output"] * np.tanh(memory)
    return [hidden] if name == "RNN" else [hidden, memory]


@pytest.mark.parametrize("name", NETWORKS)
def test_networks_learn_and_match_reference_equations(name, tmp_path):
    model, _ = training.train_language_model(name, BOOK, RECIPE, 0, tmp_path / "checkpoint.pt")
    assert (
        training.compute_perplexity(model, BOOK, 8)
        < training.compute_unigram_perplexity(BOOK, BOOK) / 2
    )
    story = torch.tensor([3, 1, 4, 1, 5, 2, 6])
    for window, states in compute_window_states(model, story, [1, 3, 10]).items():
        for end in range(len(story)):
            expected = compute_reference_states(model, name, story.numpy()[: end + 1][-window:])
            np.testing.assert_allclose(
                [state[end].numpy() for state in states], expected, atol=1e-5
            )


def test_mean_embeddings_average_over_window():
    model = training.init_model("LSTM", BOOK, RECIPE, 0)
    vectors, means = model.embedding.weight.detach(), compute_mean_embeddings(model, BOOK[:5], 3)
    torch.testing.assert_close(
        means[[1, 4]], torch.stack([vectors[:2].mean(0), vectors[2:5].mean(0)])
    )
    assert max(parameter.abs().max() for parameter in model.parameters()) <= 0.1


def test_interrupted_training_resumes_to_identical_weights(tmp_path, monkeypatch):
    uninterrupted, _ = training.train_language_model(
        "LSTM", BOOK, RECIPE, 0, tmp_path / "uninterrupted.pt"
    )
    calls, train_epoch = [], training._train_epoch

    def raise_on_third_epoch(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise TimeoutError
        train_epoch(*arguments)

    monkeypatch.setattr(training, "_train_epoch", raise_on_third_epoch)
    with pytest.raises(TimeoutError):
        training.train_language_model("LSTM", BOOK, RECIPE, 0, tmp_path / "checkpoint.pt")
    for _ in range(2):
        resumed, _ = training.train_language_model(
            "LSTM", BOOK, RECIPE, 0, tmp_path / "checkpoint.pt"
        )
        torch.testing.assert_close(resumed.state_dict(), uninterrupted.state_dict(), rtol=0, atol=0)
    assert len(calls) == RECIPE.epochs + 1
