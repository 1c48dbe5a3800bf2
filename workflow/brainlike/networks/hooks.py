"""Forward hooks on the named modules of an arbitrary network."""

import pickle
import random
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from brainlike.core.errors import InputError

ActivationHook = Callable[[str, Tensor], Tensor | None]
"""Receives a layer's name and its output, and may return a replacement for the output."""
_RELATIVE_TOLERANCE = 1e-4  # above the rounding errors of float32 kernels
_RANDOM_REPEAT_COUNT = 50


class StopForward(Exception):
    """Raised in a hook to skip the remainder of a forward pass."""


def outputs_match(first: Tensor, second: Tensor) -> bool:
    """Return whether two outputs are equal up to rounding."""
    if first.shape != second.shape:
        return False
    first, second = first.float(), second.float()
    return torch.allclose(first, second, 0, _RELATIVE_TOLERANCE * first.abs().max().item())


def find_mismatch(expected: Mapping[str, Tensor], actual: Mapping[str, Tensor]) -> str | None:
    """Return the name of the first output that differs beyond rounding."""
    return next(
        (name for name in expected if not outputs_match(expected[name], actual[name])), None
    )


def find_nondeterministic_output(
    run: Callable[[], Mapping[str, Tensor]], expected: Mapping[str, Tensor]
) -> str | None:
    """Return the name of an output of `run` that differs from `expected`, an earlier result.

    Two runs of a random branch can agree by chance, so one that draws random numbers is repeated.
    """

    def get_generator_states() -> bytes:
        states = torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()
        return pickle.dumps(states)

    for _ in range(_RANDOM_REPEAT_COUNT):
        states = get_generator_states()
        if (name := find_mismatch(expected, run())) or states == get_generator_states():
            return name
    return None


def has_trailing_channels(output: Tensor) -> bool:
    """Return whether the output for square images has the axes (batch, height, width, channels)."""
    return output.ndim == 4 and output.shape[1] == output.shape[2] != output.shape[3]


def get_batch_tensor(output: Any, batch_size: int) -> Tensor | None:
    """Return a module's output, or the first element of a tuple, if it has a row per image."""
    first = output[0] if isinstance(output, tuple) else output
    is_batch = isinstance(first, Tensor) and first.ndim >= 2 and len(first) == batch_size
    return first if is_batch else None


def require_equal_shapes(name: str, shapes: Collection[torch.Size]) -> None:
    if len(shapes) > 1:
        raise InputError(
            f"{name} must have one shape for all images, got {sorted(map(tuple, shapes))}. Give "
            "the images one aspect ratio, or set the network's `size`."
        )


def run_with_hooks(
    network: nn.Module,
    inputs: Tensor,
    layers: Mapping[str, str],
    hook: ActivationHook,
    *,
    stop_early: bool = False,
) -> Any:
    """Run a forward pass, and call `hook` with the output of each of `layers`.

    Parameters
    ----------
    network : torch.nn.Module
    inputs : Tensor of shape (batch_size, ...)
    layers : mapping from layer name to module name
    hook : callable
        `hook(layer, output)` runs before an in-place operation can overwrite `output`. For a
        module that returns a tuple, as a recurrent cell does, `output` is the first element.
    stop_early : bool
        If True, the pass ends as soon as every layer has produced an output.

    Returns
    -------
    output : the network's output, or None with `stop_early`
    """
    pending = set(layers)

    def call_hook(layer: str, module: nn.Module, args: Any, output: Any) -> Any:
        if (first := get_batch_tensor(output, len(inputs))) is None:
            raise InputError(f"layers: {layer} gives no tensor with a row per image.")
        replacement = hook(layer, first)
        pending.discard(layer)
        if stop_early and not pending:
            raise StopForward
        is_tuple = replacement is not None and first is not output
        return (replacement, *output[1:]) if is_tuple else replacement

    with ExitStack() as handles:
        for layer, module_name in layers.items():
            module = network.get_submodule(module_name)
            handles.enter_context(module.register_forward_hook(partial(call_hook, layer)))
        try:
            return network(inputs)
        except StopForward:
            if pending or not stop_early:  # another hook raised it
                raise
            return None


class ForwardHooks:
    """Validated `layers` of a network. A module that runs repeatedly gives one layer per step."""

    def __init__(self, network: nn.Module, layers: Mapping[str, str], example: Tensor) -> None:
        self.network, self._modules = network, {module: module for module in layers.values()}
        available = [name for name, _ in network.named_modules(remove_duplicate=False) if name]
        if unknown := [module for module in layers.values() if module not in available]:
            matches = [f"{m} for {u}" for u in unknown for m in get_close_matches(u, available, 1)]
            hint = f" Did you mean {', '.join(matches)}?" if matches else ""
            raise InputError(
                f"layers: it has no {', '.join(unknown)}.{hint} "
                f"Its layers are: {', '.join(available)}."
            )
        if duplicates := [name for name, count in Counter(layers.values()).items() if count > 1]:
            raise InputError(f"layers: the module {duplicates[0]} has two names. Keep one.")
        self._call_counts = counts = Counter[str]()
        with torch.no_grad():
            run_with_hooks(network, example, self._modules, lambda name, _: counts.update([name]))
        if unused := [layer for layer, module in layers.items() if not counts[module]]:
            raise InputError(f"layers: {', '.join(unused)} never runs. Name modules that do.")
        self._step_names = {
            module: [f"{layer} step {step + 1}" for step in range(counts[module])]
            if counts[module] > 1
            else [layer]
            for layer, module in layers.items()
        }
        self.layers = {name: module for module, names in self._step_names.items() for name in names}

    def __call__(self, inputs: Tensor, hook: ActivationHook, *, stop_early: bool = False) -> Any:
        """Run the network. `stop_early` has no effect if a module runs repeatedly."""
        step_names = {module: iter(names) for module, names in self._step_names.items()}
        call_counts: Counter[str] = Counter()

        def call_hook(module: str, output: Tensor) -> Tensor | None:
            call_counts[module] += 1
            return hook(name, output) if (name := next(step_names[module], None)) else None

        stop_early &= len(self.layers) == len(self._modules)
        output = run_with_hooks(
            self.network, inputs, self._modules, call_hook, stop_early=stop_early
        )
        if call_counts != self._call_counts:
            raise InputError("layers: the modules must run equally often for every image.")
        return output
