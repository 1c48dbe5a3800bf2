import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from torch import nn
from torch.distributions import Normal, kl_divergence

from brainlike.studies.trace.estimator import TRACE
from brainlike.studies.trace.networks import compute_gradients, train_autoencoder
from brainlike.studies.trace.settings import AutoencoderRecipe

RECIPE = AutoencoderRecipe(hidden=8, epochs=5, max_steps=100, batch_size=16, learning_rate=0.01)


@pytest.fixture
def dataset():
    """Two high-variance nuisance factors, and a low-variance feature that encodes the class."""
    rng, labels = np.random.default_rng(0), np.arange(240) % 2
    values = rng.normal(size=(240, 2)) @ rng.normal(size=(2, 12))
    values[:, 0] = labels - 0.5
    return (values + rng.normal(0, 0.1, values.shape)).astype(np.float32), labels


@pytest.mark.parametrize("classifier_weight", [0, 0.3])
@pytest.mark.parametrize("kl_weight", [None, 2])
def test_gradients_match_autograd_on_torch_modules(dataset, kl_weight, classifier_weight):
    values, labels = torch.tensor(dataset[0]).double(), torch.tensor(dataset[1])
    options = {"bottleneck": 2, "class_count": 2, "classifier_weight": 0.3, "seed": 0}
    network = train_autoencoder(values.float(), labels, RECIPE, **options, kl_weight=kl_weight)
    weights = {
        name: w.double().requires_grad_() for name, w in network.weights.items() if name != "mean"
    }

    def apply_layer(name, activity):
        return nn.functional.linear(activity, weights[name].T, weights[f"{name}_bias"])

    hidden = apply_layer("encoder", values - values.mean(0)).tanh()
    codes, noise, divergence = apply_layer("bottleneck", hidden), None, 0
    if kl_weight:
        posterior = Normal(codes, apply_layer("log_variance", hidden).exp().sqrt())
        noise = torch.randn(240, 2, generator=torch.Generator().manual_seed(0)).double()
        codes = posterior.mean + noise * posterior.stddev
        divergence = kl_weight * kl_divergence(posterior, Normal(0, 1)).sum(1).mean()
    error = nn.MSELoss()(
        apply_layer("output", apply_layer("decoder", codes).tanh()) + values.mean(0), values
    )
    entropy = nn.CrossEntropyLoss()(apply_layer("classifier", codes), labels)
    # 12 features with variance `error` have a log likelihood of -12 / (2 error) times the error.
    (error + classifier_weight * entropy + divergence / (12 / (2 * error.detach()))).backward()

    actual = {name: torch.zeros_like(w) for name, w in weights.items()}
    batch = values - values.mean(0), torch.eye(2)[labels].double()
    compute_gradients(weights, actual, *batch, classifier_weight, noise, kl_weight or 0)
    torch.testing.assert_close(actual, {name: w.grad for name, w in weights.items()})


def test_classifier_loss_preserves_low_variance_class_feature(dataset):
    def compute_accuracy(weight):
        trace = TRACE(classifier_weight=weight, hidden=16, learning_rate=0.01, random_state=0)
        pipeline = make_pipeline(trace, LogisticRegression())
        runs = np.arange(240) // 60
        return cross_val_score(pipeline, *dataset, groups=runs, cv=GroupKFold(2)).mean()

    assert compute_accuracy(0) < 0.7
    assert compute_accuracy(5) > 0.95


def test_estimator_supports_grid_search_in_pipeline(dataset):
    values, labels = dataset
    names = np.array(["face", "house"])[labels]
    pipeline = make_pipeline(StandardScaler(), TRACE(hidden=16, epochs=30, random_state=0))
    search = GridSearchCV(pipeline, {"trace__classifier_weight": [0, 1]}, cv=2).fit(values, names)
    assert search.best_params_ == {"trace__classifier_weight": 1}
    best = search.best_estimator_
    assert (best.predict(values) == names).mean() > 0.95
    assert list(best.get_feature_names_out()) == ["trace0", "trace1"]
    assert best.inverse_transform(best.transform(values)).shape == values.shape


def test_estimator_passes_sklearn_checks():
    trace = TRACE(hidden=8, max_steps=25, learning_rate=0.05, classifier_weight=1)
    results = check_estimator(trace, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_invalid_parameter_raises(dataset):
    with pytest.raises(ValueError, match="bottleneck == 0"):
        TRACE(0).fit(*dataset)
