import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

import aflakpy
from aflakpy import AflakError
from aflakpy_nodes import learn
from aflakpy_nodes.learn.dinov2 import Transformer
from tests.support.transformers import DEPTH, GRID, PATCH, WIDTH, tiny_weights


@pytest.fixture
def weights(tmp_path):
    return tiny_weights(tmp_path / "tiny" / "model.safetensors")


@pytest.fixture
def mirror(weights, move_hub, monkeypatch):
    """A hub on this machine, with the one model "lab/tiny". Gives the paths that were asked for."""
    asked, content = [], weights.read_bytes()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            is_known = self.path == "/lab/tiny/resolve/main/model.safetensors"
            self.send_response(200 if is_known else 404)
            self.send_header("X-Repo-Commit", 40 * "a")
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(content) * is_known))
            self.end_headers()
            return is_known

        def do_GET(self):
            self.wfile.write(content * self.do_HEAD())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        move_hub(f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_a_model_is_fetched_on_the_user_s_word_and_only_once(mirror, weights, monkeypatch):
    with (
        aflakpy.fetching("huggingface.co"),
        pytest.raises(AflakError, match=r"127\.0\.0\.1.*--fetch"),
    ):
        learn.pretrained(model="lab/tiny")
    assert not mirror
    with aflakpy.fetching("127.0.0.1"):
        origin = learn.pretrained(model="lab/tiny").origin
    assert origin == f"lab/tiny, SHA-256 {hashlib.sha256(weights.read_bytes()).hexdigest()}"
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a request was made"))
    mirror.clear()
    assert learn.pretrained(model="lab/tiny").origin == origin
    assert learn.pretrained(model=f"lab/tiny@{40 * 'a'}").origin.endswith(origin[-64:])
    assert not mirror


def test_a_model_that_the_hub_lacks_is_named(mirror):
    with aflakpy.fetching(), pytest.raises(AflakError, match=r"did not give .* lab/other: .*404"):
        learn.pretrained(model="lab/other")


def test_a_file_or_its_folder_stands_for_the_name(weights, no_hub):
    file, folder = (learn.pretrained(weights=path).origin for path in (weights, weights.parent))
    assert file[-64:] == folder[-64:] == hashlib.sha256(weights.read_bytes()).hexdigest()
    with pytest.raises(AflakError, match='as "weights"'):
        learn.pretrained(model=str(weights))


def test_other_files_are_refused(tmp_path):
    torch.save({"a": torch.zeros(1)}, tmp_path / "pickled.bin")
    save_file({"conv1.weight": np.zeros(3)}, tmp_path / "resnet.safetensors")
    causes = {
        "pickled.bin": "not a safetensors",
        "resnet.safetensors": "not a DINOv2",
        "": "no file",
    }
    for name, cause in causes.items():
        with pytest.raises(AflakError, match=cause):
            learn.pretrained(weights=tmp_path / name)


def test_the_layers_are_torch_s_own(weights):
    arrays = learn.pretrained(weights=weights).ensemble.members[0].weights
    given = {name: torch.tensor(array) for name, array in arrays.items()}
    pixels = np.random.default_rng(0).random((3, GRID * PATCH, GRID * PATCH), np.float32)
    patches = torch.tensor(pixels).view(3, GRID, PATCH, GRID, PATCH).permute(1, 3, 0, 2, 4)
    projection = "embeddings.patch_embeddings.projection"
    tokens = patches.reshape(GRID**2, -1) @ given[f"{projection}.weight"].flatten(1).T
    tokens = torch.cat([given["embeddings.cls_token"][0], tokens + given[f"{projection}.bias"]])
    tokens = tokens + given["embeddings.position_embeddings"][0]
    for number in range(DEPTH):
        peer = torch.nn.TransformerEncoderLayer(WIDTH, 2, 32, 0, "gelu", 1e-6, norm_first=True)
        own = {name.removeprefix(f"encoder.layer.{number}."): v for name, v in given.items()}
        state = {}
        for part, shape in (("weight", (-1, 1)), ("bias", (-1,))):
            first, second = (own[f"layer_scale{n}.lambda1"].view(shape) for n in (1, 2))
            inputs = [own[f"attention.attention.{n}.{part}"] for n in ("query", "key", "value")]
            state |= {
                f"self_attn.in_proj_{part}": torch.cat(inputs),
                f"self_attn.out_proj.{part}": first * own[f"attention.output.dense.{part}"],
                f"linear1.{part}": own[f"mlp.fc1.{part}"],
                f"linear2.{part}": second * own[f"mlp.fc2.{part}"],
                **{f"norm{n}.{part}": own[f"norm{n}.{part}"] for n in (1, 2)},
            }
        peer.load_state_dict(state)
        tokens = peer(tokens).detach()
    last = given["layernorm.weight"], given["layernorm.bias"]
    expected = torch.nn.functional.layer_norm(tokens, (WIDTH,), *last, 1e-6)
    np.testing.assert_allclose(Transformer(arrays).layers(pixels)[-1].cpu(), expected, atol=1e-4)
