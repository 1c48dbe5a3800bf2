import socket

import pytest
import tokenizers
import torch
import transformers

VOCABULARY = ["<s>", "the", "cat", "sat", "down", "s", "c", "a", "t"]


@pytest.fixture(autouse=True)
def forbid_network(monkeypatch):
    """Fail the test at any attempt to connect, also if a library would ignore the error."""
    attempts = []

    def reject_connection(*arguments, **_):
        attempts.append(arguments)
        raise RuntimeError("the test tried to use the network")

    monkeypatch.setattr(socket, "getaddrinfo", reject_connection)
    monkeypatch.setattr(socket.socket, "connect", reject_connection)
    yield
    assert attempts == []


@pytest.fixture
def save_language_model(tmp_path):
    """Return a function that saves a random model, by default a GPT-2, with a small tokenizer."""

    def save(config=None, directory=tmp_path / "model", **special_tokens):
        ids = {token: index for index, token in enumerate(VOCABULARY)}
        backend = tokenizers.Tokenizer(
            tokenizers.models.WordPiece(ids, unk_token="<s>", continuing_subword_prefix="")
        )
        backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=backend, **{"bos_token": "<s>"} | special_tokens
        ).save_pretrained(directory)
        config = config or transformers.GPT2Config(
            n_embd=8, n_layer=2, n_head=2, n_positions=8, initializer_range=0.5
        )
        config.vocab_size, config.bos_token_id, config.eos_token_id = len(VOCABULARY), 0, 0
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        model.save_pretrained(directory)
        return model, directory

    return save
