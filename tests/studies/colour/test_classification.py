import pandas as pd
import pytest
import torch
from torch import nn

from brainlike.core.errors import InputError
from brainlike.studies.colour import classification, hand_built
from brainlike.studies.colour.classification import (
    Classifier,
    compute_weight_changes,
    map_classes_to_outputs,
)
from brainlike.studies.colour.layout import list_images
from brainlike.studies.colour.settings import FineTuningRecipe, Transformation
from brainlike.studies.colour.summaries import summarise_accuracy
from helpers import build_partial_config

RECIPE = build_partial_config(
    FineTuningRecipe, {"steps": 12, "batch_size": 8, "learning_rate": 0.05}
)


@pytest.fixture
def make_classifier(wrap_network, labelled_directory):
    images = pd.DataFrame(list_images(labelled_directory), columns=["image", "split", "condition"])
    images["validated"] = images["split"] == "val"

    def build(network=None):
        torch.manual_seed(0)
        network = network or hand_built.build()
        network = wrap_network(network, [next(network.named_children())[0]])
        return Classifier(network, labelled_directory, images, torch.float32)

    return build


def test_accuracy_with_imagenet_outputs(make_classifier):
    """Tabby (281) ranks first on red images. On green ones espresso (967) is third, above tabby."""
    head = nn.Linear(3, 1000).requires_grad_(False)
    head.weight[:], head.bias[:] = 0, -100
    head.weight[[281, 967, 5, 6], [0, 1, 1, 1]] = 1
    head.bias[[281, 967, 5, 6]] = torch.tensor([0, 0, 0.1, 0.2])
    ranks = make_classifier(
        nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    ).compute_ranks({})
    accuracy = summarise_accuracy(ranks.assign(model="m")).set_index("metric")["share"]
    assert accuracy.to_dict() == {"top-1": 0.5, "top-5": 1, "top-1 in set": 1}


def test_classes_must_match_outputs():
    assert map_classes_to_outputs(["dog", "cat"], 2) == {"cat": 0, "dog": 1}
    with pytest.raises(InputError, match="cat, dog: no ImageNet id"):
        map_classes_to_outputs(["dog", "cat"], 1000)


def test_fine_tuning_converges_resumes_and_is_cached(make_classifier, tmp_path, monkeypatch):
    uninterrupted, brighter = make_classifier(), Transformation(brightness=1.5)
    assert (uninterrupted.compute_ranks({})["rank"] == 1).mean() <= 0.5
    uninterrupted.fine_tune(brighter, RECIPE, 0, tmp_path / "uninterrupted.pt")
    assert (uninterrupted.compute_ranks({})["rank"] == 1).all()
    assert (
        compute_weight_changes(make_classifier().network, uninterrupted.network)["change"] > 0
    ).all()

    sample_batch, requested_steps = classification._sample_batch_indices, []

    def sample_with_interrupt(step, *args):
        requested_steps.append(step)
        if len(requested_steps) == 6:
            raise TimeoutError
        return sample_batch(step, *args)

    monkeypatch.setattr(classification, "_sample_batch_indices", sample_with_interrupt)
    monkeypatch.setattr(classification, "_CHECKPOINT_SECONDS", 0)
    with pytest.raises(TimeoutError):
        make_classifier().fine_tune(brighter, RECIPE, 0, tmp_path / "resumed.pt")
    for resumed in (make_classifier(), make_classifier()):
        resumed.fine_tune(brighter, RECIPE, 0, tmp_path / "resumed.pt")
        assert (compute_weight_changes(uninterrupted.network, resumed.network)["change"] == 0).all()
    assert requested_steps == [*range(6), *range(5, 12)]
