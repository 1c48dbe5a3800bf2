import errno

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from brainlike.core.errors import InputError
from brainlike.networks.storage import load_tensors, save_tensors
from brainlike.training.optimizers import ReadoutOptimizer, orthogonalize


def train_and_flatten_weights(trainer, steps=None):
    for _ in range(steps or trainer.steps - trainer.global_step):
        trainer.step()
    return torch.cat([value.flatten().float() for value in trainer.network.state_dict().values()])


@pytest.mark.parametrize("recipe", ["faithful", "fast", "paper"])
def test_each_recipe_learns_to_read(make_trainer, recipe):
    trainer = make_trainer(150, recipe)
    train_and_flatten_weights(trainer)
    assert trainer.compute_accuracy(120) > 0.9


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("recipe", ["faithful", "fast", "paper"])
def test_a_resumed_training_ends_on_the_same_weights(make_trainer, tmp_path, recipe, dtype):
    checkpoint, options = (
        tmp_path / "checkpoint.pt",
        {"recipe": recipe, "dtype": dtype, "dropout": 0.2},
    )
    interrupted = make_trainer(12, **options)
    train_and_flatten_weights(interrupted, 5)
    save_tensors(interrupted.state_dict(), checkpoint)
    resumed = make_trainer(12, **options)
    resumed.load_state_dict(load_tensors(checkpoint))
    assert resumed.global_step == 5
    assert torch.equal(
        train_and_flatten_weights(resumed), train_and_flatten_weights(make_trainer(12, **options))
    )


def test_full_disk_leaves_last_checkpoint_valid(make_trainer, tmp_path, monkeypatch):
    checkpoint, save, saves = tmp_path / "checkpoint.pt", torch.save, iter(range(99))

    def save_until_full(content, file):
        if next(saves) == 3:
            file.write(b"half a file")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(content, file)

    monkeypatch.setattr(torch, "save", save_until_full)
    with pytest.raises(OSError, match="No space"):
        make_trainer(6).run("final", checkpoint, checkpoint_seconds=0)
    assert list(tmp_path.iterdir()) == [checkpoint]
    resumed = make_trainer(6)
    resumed.run("final", checkpoint, checkpoint_seconds=0)
    assert next(saves) == 7
    assert torch.equal(
        train_and_flatten_weights(resumed), train_and_flatten_weights(make_trainer(6))
    )


@pytest.mark.parametrize(
    "change",
    [
        {"unit_noise": 0.2},
        {"frequency_power": 1},
        {"shuffle": 1},
        {"pixel_noise": 0},
        {"dropout": 0.5},
        {"batch_norm": False},
        {"initialization": "fan_out"},
        {"blocks": 4},
        {"hidden_layers": 1},
        {"hidden_width": 32},
    ],
)
def test_every_setting_changes_the_model(make_trainer, change):
    assert not torch.equal(
        train_and_flatten_weights(make_trainer(3, **change)),
        train_and_flatten_weights(make_trainer(3)),
    )


def test_initial_weights_depend_on_seed_only_with_vary_start(make_trainer):
    def get_initial_weights(**model):
        return make_trainer(1, **model).network.hidden["fc1"].weight

    assert not torch.equal(get_initial_weights(shuffle=1), get_initial_weights())
    assert torch.equal(get_initial_weights(shuffle=1, vary_start=False), get_initial_weights())


def test_the_curriculum_ends_on_the_papers_task(make_trainer):
    trainer = make_trainer(10, "faithful", dropout=0.5)
    assert (trainer.strategy.prepare(0)[1], trainer.network.dropout) == (0, 0)
    assert (*trainer.strategy.prepare(0.75), trainer.network.dropout) == (6, 1, 0.5)
    without_curriculum = make_trainer(10, "plain", dropout=0.5)
    assert (*without_curriculum.strategy.prepare(0), without_curriculum.network.dropout) == (
        6,
        1,
        0.5,
    )


def test_sampling_probability_follows_frequency_power(make_trainer, monkeypatch):
    trainer, sampled_labels = (
        make_trainer(1, "paper", tuning={"batch": 4000, "images": 1}, frequency_power=0.5),
        [],
    )
    monkeypatch.setattr(trainer.network, "extract_features", lambda *_: None)
    monkeypatch.setattr(
        trainer.strategy, "train_step", lambda _, labels, __: sampled_labels.append(labels)
    )
    trainer.step()
    expected = np.sqrt([8, 4, 2, 1, 1, 1])
    np.testing.assert_allclose(
        np.bincount(sampled_labels[0]) / 4000, expected / expected.sum(), atol=0.02
    )


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_divergence_stops_with_its_cause(make_trainer, tmp_path, recipe):
    diverging = make_trainer(30, recipe, tuning={"rate": 1e9}, batch_norm=False)
    with pytest.raises(InputError, match=r"final diverged.* at step \d+ of 30.*Lower the `rate`"):
        diverging.run("final", tmp_path / "checkpoint.pt", 1000)


def test_results_are_invariant_to_steps_per_sync(make_trainer, tmp_path):
    def run(steps_per_sync, **options):
        trainer = make_trainer(30, **options)
        trainer.steps_per_sync = steps_per_sync
        trainer.run("final", tmp_path / "checkpoint.pt", 1000)
        return trainer

    assert torch.equal(train_and_flatten_weights(run(16)), train_and_flatten_weights(run(1)))
    messages = []
    for steps_per_sync in (1, 16):
        with pytest.raises(InputError) as error:
            run(steps_per_sync, recipe="paper", tuning={"rate": 1e9}, batch_norm=False)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_compiling_makes_one_graph_and_changes_no_loss(make_trainer):
    options = {"recipe": "paper", "unit_noise": 0.5, "blocks": 2}
    graphs = torch._dynamo.utils.counters["stats"]
    before = graphs["unique_graphs"]
    losses = make_trainer(6, compiled=True, **options).advance(6)
    assert graphs["unique_graphs"] == before + 1
    assert losses == pytest.approx(make_trainer(6, **options).advance(6), rel=1e-4)


def test_the_fast_recipe_learns_without_batch_norm(make_trainer):
    wide = {"widths": [8, 16, 32, 64, 160], "hidden_width": 512, "batch_norm": False}
    trainer = make_trainer(60, tuning={"images": 3840, "batch": 64}, **wide)
    train_and_flatten_weights(trainer)
    assert trainer.compute_accuracy(120) > 0.9


def test_paper_architecture_has_expected_shapes_and_trains(make_trainer):
    paper = make_trainer(3, "paper", scale="paper", tuning={"batch": 2, "images": 6})
    sizes = {name: tuple(p.shape) for name, p in paper.network.named_parameters() if p.ndim > 1}
    assert [size[0] for size in sizes.values()] == [
        64,
        128,
        256,
        256,
        512,
        512,
        512,
        512,
        4096,
        4096,
        6,
    ]
    assert sizes["hidden.fc1.weight"] == (4096, 25088)
    first = paper.network.blocks["conv1"][0].conv.weight
    before = first.detach().clone()
    assert all(paper.step().isfinite() for _ in range(2))
    assert not torch.equal(first, before)


def test_muon_orthogonalises_like_the_svd():
    matrix = torch.randn(20, 50, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert F.cosine_similarity(orthogonalize(matrix).flatten(), (left @ right).flatten(), 0) > 0.97


def test_sampling_all_classes_equals_full_softmax():
    torch.manual_seed(0)
    layer, labels = torch.nn.Linear(8, 5, bias=False), torch.arange(10) % 5
    features = torch.rand(10, 8, requires_grad=True)
    expected = F.cross_entropy(layer(features), labels)
    (gradient,) = torch.autograd.grad(expected, features)
    loss = ReadoutOptimizer(layer, torch.float32).train_step(
        features, labels, active_class_count=5, learning_rate=0.1
    )
    torch.testing.assert_close((loss, features.grad), (expected.detach(), gradient))
    assert F.cross_entropy(layer(features), labels) < loss


def test_readout_decay_is_per_step_and_capped_for_rare_words():
    layer = torch.nn.Linear(8, 4, bias=False)
    before, readout = layer.weight.detach().clone(), ReadoutOptimizer(layer, torch.float32)
    for step in range(1, 21):
        labels = torch.tensor([0, 0, 1 if step % 5 == 0 else 0, 2 if step == 20 else 0])
        readout.train_step(
            torch.rand(4, 8, requires_grad=True),
            labels,
            active_class_count=4,
            learning_rate=0,
            decay=0.5,
        )
    # The mean interval is 4 words / 4 images + 4 steps, so twenty steps are four halvings.
    left = torch.tensor([1 / 16, 1 / 16, 1 / 4, 1])
    torch.testing.assert_close(layer.weight, before * left[:, None])
