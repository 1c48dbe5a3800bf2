"""Language models, tested on small ones with random weights in a temporary directory."""

import json
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

from brainlike.core.errors import InputError
from brainlike.models import load_model_spec
from brainlike.models.contexts import read_contexts
from brainlike.models.steps import FetchHubModel, MeasureLanguageModel
from brainlike.models.windows import Window, merge_windows
from brainlike.planning.networks import check_language_model
from brainlike.predictors.settings import Predictor
from brainlike.stimuli.settings import StimulusColumns, StimulusTable
from helpers import run_step

TOKEN_IDS = {"the": [1], "cat": [2], "sat": [3], "down": [4], "cats": [2, 5], "acts": [7, 6, 8, 5]}
SIZES = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 8, "initializer_range": 0.5}


def compute_bits(model, preceding_ids, token_id):
    logits = model(torch.tensor([[0, *preceding_ids]])).logits[0, -1]
    return -logits.log_softmax(0)[token_id].item() / np.log(2)


@pytest.mark.parametrize(
    "config",
    [None, transformers.LlamaConfig(**SIZES), transformers.GPTNeoXConfig(**SIZES, rotary_pct=1)],
    ids=["gpt2", "llama", "neox"],
)
def test_surprisal_equals_model_loss_on_text_tokens(save_language_model, config):
    model, directory = save_language_model(config)
    loaded = load_model_spec(f"huggingface/{directory}", ["surprisal", "layer1"])
    actual = loaded.compute_activations(["sat down", "cat", "down"], ["the cat", "", "the cat sat"])
    assert list(actual) == ["surprisal", "layer1"]
    for row, (ids, count) in enumerate([([0, 1, 2, 3, 4], 2), ([0, 2], 1), ([0, 1, 2, 3, 4], 1)]):
        labels = torch.tensor([[-100] * (len(ids) - count) + ids[-count:]])
        output = model(torch.tensor([ids]), labels=labels, output_hidden_states=True)
        assert actual["surprisal"][row, 0] == pytest.approx(
            count * output.loss.item() / np.log(2), 1e-4
        )
        np.testing.assert_allclose(actual["layer1"][row], output.hidden_states[1][0, -1], atol=1e-4)
    with pytest.raises(InputError, match=r"stimuli\[0\] must be a non-blank text"):
        loaded.compute_activations([np.zeros((8, 8))])


def test_running_text_equals_one_forward_pass_per_token(save_language_model):
    model, directory = save_language_model()
    rng = np.random.default_rng(0)
    words, groups = rng.choice(list(TOKEN_IDS), 30).tolist(), rng.choice(["a", "b"], 30)
    actual = load_model_spec(f"huggingface/{directory}").compute_activations(words, groups=groups)
    histories = {"a": [], "b": []}
    for row, (word, group) in enumerate(zip(words, groups, strict=True)):
        history, bits = histories[group], 0
        for token_id in TOKEN_IDS[word]:
            start = 0
            while len(history) - start >= 7:  # a window has the start token and 7 others
                start += 4
            bits += compute_bits(model, history[start:], token_id)
            history.append(token_id)
        output = model(torch.tensor([[0, *history[start:]]]), output_hidden_states=True)
        assert actual["surprisal"][row, 0] == pytest.approx(bits, abs=1e-4)
        np.testing.assert_allclose(actual["layer2"][row], output.hidden_states[2][0, -1], atol=1e-4)
    assert min(map(len, histories.values())) > 12


@pytest.mark.parametrize("layers", [["surprisal"], ["layer1"], ["surprisal", "layer2"]])
@pytest.mark.parametrize("can_select_rows", [True, False])
def test_merged_and_padded_batches_equal_separate_passes(
    save_language_model, monkeypatch, layers, can_select_rows
):
    options = {"head_dim": 4, "num_key_value_heads": 2, "final_logit_softcapping": 2.0}
    config = transformers.Gemma2Config(**SIZES, **options, sliding_window=4)
    model, directory = save_language_model(config)
    if not can_select_rows:
        monkeypatch.setattr(type(model), "get_output_embeddings", lambda _: None)
    rng = np.random.default_rng(0)
    history, texts = rng.choice(list(TOKEN_IDS), 80), rng.choice(list(TOKEN_IDS), 80).tolist()
    contexts = [history[rng.integers(2) : rng.integers(60)] for _ in texts]
    loaded = load_model_spec(f"huggingface/{directory}", layers)
    actual = loaded.compute_activations(texts, [" ".join(words) + " " for words in contexts])
    for row in range(0, len(texts), 4):
        ids = torch.tensor([0, *(i for w in [*contexts[row], texts[row]] for i in TOKEN_IDS[w])])
        output, count = model(ids[None], output_hidden_states=True), len(TOKEN_IDS[texts[row]])
        nats = torch.nn.functional.cross_entropy(output.logits[0, -count - 1 : -1], ids[-count:])
        expected = {f"layer{i}": state[0, -1] for i, state in enumerate(output.hidden_states)}
        expected["surprisal"] = count * nats.item() / np.log(2)
        for layer in layers:
            np.testing.assert_allclose(actual[layer][row], expected[layer], atol=1e-4)


def test_long_passage_equals_one_forward_pass(save_language_model):
    config = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=2, initializer_range=0.5)
    model, directory = save_language_model(config)
    words = np.random.default_rng(0).choice(["the", "cat", "sat"], 100).tolist()
    loaded = load_model_spec(f"huggingface/{directory}", "surprisal")
    actual = loaded.compute_activations(words, groups=[0] * 100)["surprisal"][:, 0]
    ids = torch.tensor([0, *(TOKEN_IDS[word][0] for word in words)])
    nats = -model(ids[None]).logits[0].log_softmax(1)[range(100), ids[1:]]
    np.testing.assert_allclose(actual, nats / np.log(2), atol=1e-4)


def test_shared_context_runs_once():
    token_ids = [0, 1], [0, 1, 2, 3], [0, 1, 2, 4], [0, 5, 6]
    windows = [Window(ids, np.array([row]), np.array([True])) for row, ids in enumerate(token_ids)]
    sequences, _ = merge_windows(windows, with_logits=True, with_states=False)
    assert sorted(sequences) == [[0, 1, 2], [0, 5]]


def test_start_tokens_are_those_that_the_tokenizer_prepends(save_language_model):
    model, directory = save_language_model()
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    tokenizer.backend_tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "t s $A <s>", special_tokens=[("t", 8), ("s", 5), ("<s>", 0)]
    )
    tokenizer.save_pretrained(directory)
    actual = load_model_spec(f"huggingface/{directory}").compute_activations(["cat"], ["the"])
    nats = -model(torch.tensor([[8, 5, 1]])).logits[0, -1].log_softmax(0)[2].item()
    assert actual["surprisal"][0, 0] == pytest.approx(nats / np.log(2), abs=1e-4)


def test_prefix_space_of_a_normalizer_is_not_doubled(save_language_model):
    model, directory = save_language_model()
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({"<s>": 0, "▁": 1, "a": 2}, []))
    steps = [tokenizers.normalizers.Prepend("▁"), tokenizers.normalizers.Replace(" ", "▁")]
    backend.normalizer = tokenizers.normalizers.Sequence(steps)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>")
    tokenizer.save_pretrained(directory)
    actual = load_model_spec(f"huggingface/{directory}").compute_activations(["a"])
    expected = compute_bits(model, [], 1) + compute_bits(model, [1], 2)
    assert actual["surprisal"][0, 0] == pytest.approx(expected, abs=1e-4)


def test_ignored_adapter_weights_are_rejected(save_language_model):
    path = save_language_model()[1] / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(path).items()}
    weights["transformer.h.0.mlp.c_fc.lora_A.weight"] = torch.ones(2, 8)
    save_file(weights, path, metadata={"format": "pt"})
    with pytest.raises(InputError, match=r"would be ignored, such as .*lora_A"):
        load_model_spec(f"huggingface/{path.parent}")


def write_stimuli(path, rows):
    path.write_text("\n".join(["id,text,story,zone", *rows]))
    columns = StimulusColumns(id=["id"], text="text", condition="condition", image="image")
    return StimulusTable(path=path, columns=columns, language="en", letter_case="upper")


@pytest.mark.parametrize(
    ("position", "histories"), [("zone", [[], [1, 2], [], [1]]), (None, [[2, 3], [2], [], []])]
)
def test_step_orders_groups_by_position_or_row(save_language_model, tmp_path, position, histories):
    model, directory = save_language_model()
    source = write_stimuli(
        tmp_path / "table.csv", ["4,cat,a,9", "3,down,b,1", "2,sat,a,10", "1,the,a,1"]
    )
    words = ["the", "sat", "down", "cat"]
    rows = "".join(f"{index}\t{word}\tall\n" for index, word in enumerate(words, 1))
    (tmp_path / "stimuli.tsv").write_text(f"id\ttext\tcondition\n{rows}")
    predictor = Predictor(
        language_model=str(directory), context_group="story", context_position=position
    )
    outputs = {name: tmp_path / f"{name}.npz" for name in ("activity", "metrics", "patterns")}
    settings = {"name": "a", "predictor": predictor, "source": source, "device": "cpu"}
    run_step(MeasureLanguageModel, settings, {"stimuli": tmp_path / "stimuli.tsv"}, outputs)
    expected = [
        compute_bits(model, h, *TOKEN_IDS[w]) for h, w in zip(histories, words, strict=True)
    ]
    np.testing.assert_allclose(np.load(outputs["patterns"])["surprisal"][:, 0], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("row", "message"),
    [("2,cat,a,1.0", "row 3: zone 1.0 is repeated in story 'a'"), ("2,cat,,2", "row 3: story is")],
)
def test_ambiguous_reading_order_is_rejected(tmp_path, row, message):
    source = write_stimuli(tmp_path / "table.csv", ["1,the,a,1", row])
    predictor = Predictor(language_model="a", context_group="story", context_position="zone")
    with pytest.raises(InputError, match=message):
        read_contexts(predictor, source, ["1", "2"])


def test_check_rejects_unloaded_weights_after_an_edit(save_language_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save_language_model()[1] / "model.safetensors"
    assert check_language_model("model") == []
    weights = {f"_orig_mod.{key}": value.clone() for key, value in load_file(path).items()}
    save_file(weights, path, metadata={"format": "pt"})
    (error,) = check_language_model("model")
    assert "would be random" in error and "_orig_mod." in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": transformers.BertConfig(**SIZES | {"initializer_range": 0.02})}, "not causal"),
        ({"config": transformers.XGLMConfig(**SIZES, is_encoder_decoder=True)}, "encoder-decoder"),
        ({"bos_token": None}, "no start token"),
        ({}, "'dog' is not in the vocabulary"),
        ({"bos_token": "<added>"}, "must be below the model's vocabulary size, 9"),
        ({"pad_token": "dog"}, "gives 'dog' the id 9"),
    ],
)
def test_unusable_model_is_rejected(save_language_model, options, message):
    _, directory = save_language_model(**options)
    with pytest.raises(InputError, match=message):
        load_model_spec(f"huggingface/{directory}").compute_activations(["dog"])


def test_missing_tokenizer_is_rejected(save_language_model):
    _, directory = save_language_model()
    for path in directory.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match=r"(?i)tokenizer"):
        load_model_spec(f"huggingface/{directory}")


def test_dropout_in_evaluation_is_rejected(save_language_model, monkeypatch):
    _, directory = save_language_model()
    monkeypatch.setattr(torch.nn.Dropout, "forward", lambda _, x: torch.dropout(x, 0.1, True))
    with pytest.raises(InputError, match="not deterministic"):
        load_model_spec(f"huggingface/{directory}")


def test_cached_model_is_used_offline_and_its_revision_is_recorded(
    save_language_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    assert check_language_model("lab/small") == []  # left to the download rule
    repository, revision = tmp_path / "cache/models--lab--small", "a" * 40
    save_language_model(directory=repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
    assert "no 'layer9'" in check_language_model("lab/small", ["layer9"])[0]
    run_step(FetchHubModel, {"name": "lab/small"}, {}, {"metadata": "record.json"})
    assert json.loads(Path("record.json").read_text())["revision"] == revision
