"""Estimate the cost of training on this machine by timing a few steps."""

from dataclasses import replace

import torch

from brainlike.networks.device import select_device
from brainlike.stimuli.settings import Canvas
from brainlike.training.builders import build_trainer, build_word_task, initialize_network
from brainlike.training.configs import WordTrainingConfig
from brainlike.training.loop import Trainer, TrainingTask
from brainlike.training.steps import WordStep

_CPU_PIXELS_PER_STEP = 800_000
_STAGE_COUNT = 10
_TIME_LIMIT_SECONDS = 20


def reduce_batch_size(task: TrainingTask, canvas: Canvas, device: torch.device) -> TrainingTask:
    """Reduce the batch on a CPU, where one batch at the paper's size takes a minute."""
    batch = task.recipe.batch
    if device.type == "cpu":
        batch = min(batch, max(2, _CPU_PIXELS_PER_STEP // (canvas.height * canvas.width)))
    return replace(task, recipe=replace(task.recipe, batch=batch))


def measure_throughput(trainer: Trainer) -> float:
    """Return images per second over stages of the training, as the `fast` steps get cheaper."""
    step_durations: list[float] = []
    while len(step_durations) < _STAGE_COUNT and sum(step_durations) < _TIME_LIMIT_SECONDS:
        stage = int((len(step_durations) + 0.5) / _STAGE_COUNT * trainer.steps)
        steps = min(trainer.steps_per_sync, trainer.steps - stage)
        for _ in range(2):  # the first iteration compiles the kernels for this stage's shapes
            trainer.global_step, trainer.seconds = stage, 0
            trainer.advance(steps)
        step_durations.append(trainer.seconds / steps)
    return trainer.batch * len(step_durations) / sum(step_durations)


def compute_model_size(setup: WordTrainingConfig) -> int:
    with torch.device("meta"):
        network = initialize_network(setup, setup.model.vocabulary, None)
    return sum(value.nbytes for value in network.state_dict().values())


class EstimateCost(WordStep):
    """Print each target's number of trainings, their duration and their disk usage."""

    targets: dict[str, list[WordTrainingConfig]]
    cores: int
    gpus: int
    device: str
    compile: bool

    def run(self) -> None:
        final, device = self.setup, select_device(self.device)
        words, fonts = self.vocabulary_and_fonts
        task = build_word_task(final, words, fonts, device)
        network = initialize_network(final, len(words), None)
        task = reduce_batch_size(task, final.canvas, device)
        trainer = build_trainer(network, task, final.precision, device, self.compile)
        throughput = measure_throughput(trainer)

        on_gpu = device.type == "cuda"
        parallel_count = max(1, self.gpus) if on_gpu else max(1, self.cores // self.threads)
        hardware = torch.cuda.get_device_name(device) if on_gpu else f"{self.threads} CPU thread(s)"
        print(
            f"{throughput:,.1f} images a second for `final` on {hardware}, "
            f"{parallel_count} training(s) at once"
        )
        print(f"{'target':<12}{'trainings':>10}{'images':>14}{'hours':>11}{'disk, GB':>10}")
        for target, setups in self.targets.items():
            images = [setup.images for setup in setups if setup.images]
            hours = max(max(images), sum(images) / parallel_count) / throughput / 3600
            sizes = list(map(compute_model_size, setups))
            # Each model is in the store and in its directory; a checkpoint is twice its size.
            disk = (2 * sum(sizes) + 2 * max(sizes) * parallel_count) / 1e9
            print(f"{target:<12}{len(images):>10}{sum(images):>14,}{hours:>11,.2f}{disk:>10.1f}")
        print(
            "Hours and disk are those of training alone, counting models that are trained already."
        )
