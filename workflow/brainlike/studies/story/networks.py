"""Recurrent language models, and the extraction of their states."""

import torch
from torch import nn

from brainlike.studies.story.representations import NETWORKS

_GATES = ("input", "forget", "candidate", "output")  # PyTorch's order
_SATURATING_BIAS = 50.0  # in float32 its sigmoid is exactly 1, with a gradient of exactly 0


class RecurrentLanguageModel(nn.Module):
    def __init__(
        self, name: str, vocabulary_size: int, hidden_size: int, dropout: float = 0
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, hidden_size)
        self.recurrence = (nn.RNN if name == "RNN" else nn.LSTM)(hidden_size, hidden_size)
        self.readout = nn.Linear(hidden_size, vocabulary_size)
        self.dropout = nn.Dropout(dropout)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)
        if gate := NETWORKS[name]:
            # Saturating the gate through its bias lets the ablations use the fused LSTM kernel.
            for key, parameter in self.recurrence.named_parameters():
                value = _SATURATING_BIAS if "bias" in key else 0
                parameter.data.chunk(4)[_GATES.index(gate)].fill_(value)

    def forward(self, token_ids: torch.Tensor) -> torch.Tensor:
        """Map token ids (length, batch) to next-token logits (length, batch, vocabulary_size)."""
        hidden, _ = self.recurrence(self.dropout(self.embedding(token_ids)))
        return self.readout(self.dropout(hidden))


@torch.no_grad()
def compute_window_states(
    model: RecurrentLanguageModel, token_ids: torch.Tensor, windows: list[int]
) -> dict[int, list[torch.Tensor]]:
    """Return the state after the last `window` tokens at each position, from a zero state.

    A window's state is one step from that of the window that is one token shorter and ends one
    token earlier, so all windows are computed in one pass.

    Parameters
    ----------
    model : RecurrentLanguageModel
    token_ids : Tensor of shape (n_tokens,)
    windows : list of int

    Returns
    -------
    dict
        For each window, the hidden state and, for an LSTM, the memory (cell state), each of shape
        (n_tokens, n_units).
    """
    inputs = model.embedding(token_ids)[None]
    has_memory = isinstance(model.recurrence, nn.LSTM)
    state = [torch.zeros_like(inputs)] * (1 + has_memory)
    states_by_window = {}
    for window in range(1, max(windows) + 1):
        previous = tuple(nn.functional.pad(tensor, (0, 0, 1, -1)) for tensor in state)
        _, next_state = model.recurrence(inputs, previous if has_memory else previous[0])
        state = list(next_state) if has_memory else [next_state]
        if window in windows:
            states_by_window[window] = [tensor[0] for tensor in state]
    return states_by_window


@torch.no_grad()
def compute_mean_embeddings(
    model: RecurrentLanguageModel, token_ids: torch.Tensor, window: int
) -> torch.Tensor:
    sums = nn.functional.pad(model.embedding(token_ids).double().cumsum(0), (0, 0, 1, 0))
    ends = torch.arange(1, len(token_ids) + 1)
    starts = (ends - window).clamp(min=0)
    return ((sums[ends] - sums[starts]) / (ends - starts)[:, None]).float()
