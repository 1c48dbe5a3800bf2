"""A mock OSF server on the loopback interface, and a small synthetic release."""

import hashlib
import io
import json
import shutil
import zipfile
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.recordings.template import load_surface
from brainlike.stimuli.drawing import TextRenderer, add_pixel_noise
from brainlike.stimuli.fonts import find_bundled_fonts
from brainlike.stimuli.settings import Canvas
from brainlike.stimuli.shapes import SYMBOLS

PAGE_SIZE = 2
GROUPS = [s + g for s in ("Left", "Right") for g in ("Occi1", "OcciTemp2", "Temp3")]


class OsfHandler(BaseHTTPRequestHandler):
    """Lists `/list/DIRECTORY/` and serves `/get/PATH`. Each of `faults` affects one request."""

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.requests.append(self.path)
        action, _, name = url.path[1:].partition("/")
        path, query = server.root / name, dict(parse_qsl(url.query, keep_blank_values=True))
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, tuple):
            return self.send_body(b"", *fault)
        if not path.exists():
            return self.send_body(b"", 404)
        if action == "list":
            body = self.list_directory(path, query)
        else:
            body = self.zip_directory(path) if "zip" in query else path.read_bytes()
        if fault == "cut":
            return self.send_body(body[: len(body) // 2], 200, {"Content-Length": len(body)})
        return self.send_body(bytes(len(body)) if fault == "garbled" else body)

    def send_body(self, body, status=200, headers=None):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)

    def zip_directory(self, directory):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for file in directory.iterdir():
                archive.write(file, file.name)
        return buffer.getvalue()

    def list_directory(self, directory, query):
        paths, page = sorted(directory.iterdir()), int(query.get("page", 1))
        if query.get("sort") != "name" or not self.server.sorts:
            paths = paths[page - 1 :] + paths[: page - 1]  # pages then repeat and drop files
        next_url = f"{self.get_url('list', directory)}/?{urlencode(query | {'page': page + 1})}"
        links = {"next": next_url if page * PAGE_SIZE < len(paths) else None}
        data = [
            self.describe_entry(path) for path in paths[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        ]
        return json.dumps({"data": data, "links": links | {"meta": {"total": len(paths)}}}).encode()

    def describe_entry(self, path):
        has_hash = path.is_file() and self.server.has_hashes
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest() if has_hash else None
        attributes = {
            "name": path.name,
            "kind": "file" if path.is_file() else "folder",
            "size": path.stat().st_size if has_hash else None,
            "extra": {"hashes": {"sha256": sha256, "md5": None}},
        }
        if path.is_file():
            return {"attributes": attributes, "links": {"download": self.get_url("get", path)}}
        related = {"links": {"related": {"href": f"{self.get_url('list', path)}/"}}}
        links = {"move": f"{self.get_url('get', path)}/"}
        return {"attributes": attributes, "links": links, "relationships": {"files": related}}

    def get_url(self, action, path):
        return f"{self.server.url}/{action}/{path.relative_to(self.server.root)}".removesuffix("/.")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), OsfHandler)
    server.url, server.root = f"http://127.0.0.1:{server.server_port}", tmp_path / "served"
    server.requests, server.faults, server.sorts, server.has_hashes = [], [], True, True
    server.close = lambda: (server.shutdown(), server.server_close())
    server.root.mkdir()
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.close()


@pytest.fixture(scope="session")
def authors_network():
    """The authors' layer order with a few units. `Identity` replaces their unit noise."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    features = []
    for position, pooled in enumerate([1, 1, 0, 1, 0, 1, 0, 1]):
        conv, norm = nn.Conv2d(2 if position else 3, 2, 3, padding=1), nn.BatchNorm2d(2)
        norm.running_mean.normal_(0, 0.1)
        norm.running_var.uniform_(0.1, 0.3)
        nn.init.uniform_(norm.bias, 0.5, 1)
        features += [conv, nn.Identity(), norm, nn.ReLU(), *[nn.MaxPool2d(2)] * pooled]
    dense = [
        layer
        for inputs in (2 * 7 * 7, 16)
        for layer in (nn.Linear(inputs, 16), nn.Identity(), nn.ReLU(), nn.Dropout())
    ]
    network = nn.Sequential()
    network.features, network.flatten = nn.Sequential(*features), nn.Flatten()
    network.classifier = nn.Sequential(*dense, nn.Linear(16, 20))
    return network.eval()


@pytest.fixture(scope="session")
def release(tmp_path_factory, authors_network):
    """Rows are shuffled. `planted.csv`, in the parent directory, lists the simulated effects."""
    import torch

    root, rng = tmp_path_factory.mktemp("data") / "release", np.random.default_rng(0)
    directories = (
        "stimulus_images dipoles grand_average models training_datasets/10kwords-freq fonts"
    )
    for directory in directories.split():
        (root / directory).mkdir(parents=True)
    syllables = [c + v for c in "hklprst" for v in "aeiouä"]
    lemmas = list(dict.fromkeys("".join(rng.choice(syllables, 3 + n % 2)) for n in range(300)))
    stimuli = write_stimuli(root, lemmas, rng)
    write_recordings(root, stimuli, rng)

    lexicon = ["Helsinki", ",", "null", "työ#maa", *lemmas[:-8]]
    lines = [f"{lemma} {9000 // rank}" for rank, lemma in enumerate(lexicon, 1)]
    (root / "training_datasets/lemma_frequencies.freq").write_text(
        "\n".join(["lemma freq", *lines]), "utf-8"
    )
    labels = rng.permutation(np.arange(60) % 20)
    images = pd.DataFrame({"text": np.array(lexicon[2:22])[labels], "label": labels})
    images.to_csv(root / "training_datasets/10kwords-freq/train.csv")
    torch.save(
        {"state_dict": authors_network.state_dict(), "args": Namespace(lr=0.01), "epoch": 20},
        root / "models/vgg11stochastic_first_imagenet_then_10kwords-freq.pth.tar",
    )
    for name in ("Anton", "DejaVuSans"):
        shutil.copyfile(find_bundled_fonts()[name], root / f"fonts/{name}.ttf")
    shutil.copyfile(
        find_bundled_fonts()["DejaVuSans"].with_name("cmr10.ttf"), root / "fonts/no_ä.ttf"
    )
    return root


def write_stimuli(root, lemmas, rng):
    texts = {
        "noisy word": lemmas[:8],
        "word": lemmas[8:16],
        "pseudoword": lemmas[-8:],
        "consonants": ["".join(rng.choice(list("hklprst"), 7)) for _ in range(8)],
        "symbols": ["".join(rng.choice(list(SYMBOLS), 7)) for _ in range(8)],
    }
    canvas = Canvas(width=200, height=100, zoom=1, background=105)
    pen, rows = TextRenderer.from_capital_height(find_bundled_fonts()["Arimo"], 18, canvas), []
    for condition, condition_texts in texts.items():
        for number, text in enumerate(condition_texts):
            name, image = f"{condition.replace(' ', '_')}_{number}.tif", pen.draw(text.upper())
            if condition == "noisy word":
                image = add_pixel_noise(image, canvas, 95, number)
            Image.fromarray(image).convert("RGB").save(root / "stimulus_images" / name)
            rows.append((name, condition, "" if condition == "symbols" else text.upper()))
    stimuli = pd.DataFrame(rows, columns=["tif_file", "type", "text"])
    stimuli = stimuli.sample(frac=1, random_state=0, ignore_index=True)
    stimuli.to_csv(root / "stimuli.csv")
    return stimuli


def write_recordings(root, stimuli, rng):
    effects = stimuli[["tif_file", "type"]].copy()
    for group, means in zip(GROUPS, [*MEANS.values()] * 2, strict=True):
        levels = stimuli["type"].map(dict(zip(CONDITIONS, means, strict=True)))
        effects[group] = levels + rng.normal(0, 0.15, len(stimuli))
    effects.to_csv(root.parent / "planted.csv", index=False)
    effects[::-1].to_csv(root / "dipoles/grand_average_dipole_activation.csv")
    ceilings = pd.DataFrame({"ga_ceiling": [0.5, 0.6, 0.7]}, GROUPS[2::-1])
    ceilings.to_csv(root / "dipoles/noise_ceiling.csv")

    times = np.arange(-10, 61) / 100
    bumps = np.exp(-0.5 * ((times - [[0.09], [0.17], [0.35]]) / [[0.02], [0.03], [0.06]]) ** 2)
    strengths = 1 + effects[GROUPS].to_numpy().T
    courses = {g: 1e-8 * np.outer(strengths[n], bumps[n % 3]) for n, g in enumerate(GROUPS)}
    np.savez(root / "dipoles/grand_average_dipole_timecourses.npz", times=times, **courses)

    vertices, centres = np.arange(642), [[-25, -92, 0], [-46, -65, -12], [-56, -25, 3]]
    data = rng.normal(1, 0.2, (len(stimuli), 2, len(vertices), len(times)))
    for n, strength in enumerate(strengths):
        points = load_surface("white", ["left", "right"][n // 3])[0][vertices]
        distances = np.linalg.norm(
            points * [1 - 2 * (n // 3), 1, 1] - centres[n % 3], axis=1, keepdims=True
        )
        data[:, n // 3] += (
            5 * strength[:, None, None] * np.exp(-((distances / 20) ** 2)) * bumps[n % 3]
        )
    arrays = (data.reshape(len(stimuli), -1, len(times)).astype("f4"), vertices, vertices, times)
    np.savez(root / "grand_average/grand_average_mne_timecourses.npz", *arrays, "fsaverage")
