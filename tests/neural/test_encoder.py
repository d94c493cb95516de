import shutil

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from medgloss.errors import MedglossError
from medgloss.neural import encoder as encoder_module
from medgloss.neural.encoder import Encoder


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
def test_states_match_transformers(encoder_folder, texts, architecture, monkeypatch):
    monkeypatch.setattr(encoder_module, "_CHUNK_CHARACTERS", 60)
    folder = encoder_folder(architecture)
    starts, ends = np.array([18, 15, 4, 3, 0]), np.array([26, 25, 8, 8, 2])
    states = Encoder.load(folder, precision="fp32").embed(texts, starts, ends)
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    for row, text in enumerate(texts):
        encoded = tokenizer(text, return_offsets_mapping=True)
        wanted = model(torch.tensor([encoded["input_ids"]]))[0][0].detach().numpy()
        inside = [left < ends[row] and right > starts[row] for left, right in encoded["offset_mapping"]]
        summary = encoded["input_ids"].index(tokenizer.cls_token_id)
        np.testing.assert_allclose(states.cls[row], wanted[summary], atol=1e-4)
        np.testing.assert_allclose(states.mean[row], wanted.mean(axis=0), atol=1e-4)
        np.testing.assert_allclose(states.span[row], wanted[inside].mean(axis=0), atol=1e-4)


def test_a_long_text_is_read_around_its_span(encoder_folder):
    encoder = Encoder.load(encoder_folder("bert"), max_tokens=12)
    near, far = "no " * 5 + "fever" + " the" * 4, "cough " * 200
    states = encoder.embed([near, f"{far}{near} {far}"], np.array([15, 1215]), np.array([20, 1220]))
    np.testing.assert_array_equal(states.span[0], states.span[1])


def test_empty_input_gives_finite_vectors(encoder_folder):
    encoder = Encoder.load(encoder_folder("bert"))
    assert encoder.embed([]).span.shape == (0, 32)
    states = encoder.embed(["", " "])
    assert np.isfinite(states.mean).all()
    np.testing.assert_array_equal(states.span, states.mean)


def test_an_unknown_encoder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    for name in ("nobody/no-such-encoder", str(tmp_path / "missing")):
        with pytest.raises(MedglossError, match=f"{name}.*not a folder"):
            Encoder.load(name)
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


def drop_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: each for name, each in weights.items() if ".1." not in name}, folder / "model.safetensors"
    )


@pytest.mark.parametrize("precision", ["int8", "bf16"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickled"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "Cannot load the weights"),
        (drop_a_layer, "Cannot load the weights.*missing"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "Cannot load the tokenizer"),
    ],
)
def test_a_damaged_folder_is_refused(encoder_folder, tmp_path, damage, message, precision):
    folder = shutil.copytree(encoder_folder("bert"), tmp_path / "damaged")
    damage(folder)
    with pytest.raises(MedglossError, match=message):
        Encoder.load(folder, device="cpu", precision=precision)
