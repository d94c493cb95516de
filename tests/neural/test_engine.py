import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from medgloss.errors import MedglossError
from medgloss.neural import onnx_runner
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.graph import exact_integer_type
from medgloss.neural.ragged import Ragged
from medgloss.neural.torch_runner import TorchRunner
from tests.tiny_encoders import ARCHITECTURES

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def sequences(lengths=(5, 64, 1, 17, 5, 30, 5)):
    return Ragged(np.random.default_rng(0).integers(4, 40, sum(lengths)), np.array(lengths))


def each_of(tokens):
    return np.split(tokens.values, tokens.firsts[1:])


def load(folder, device="cpu", **settings):
    return Engine.load(Checkpoint.find(folder), classifies=False, device=device, **settings)


def reference(folder, tokens):
    model = AutoModel.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        return np.concatenate([model(torch.tensor(ids)[None])[0][0] for ids in each_of(tokens)])


def error(states, wanted):
    return np.linalg.norm(states - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_fp32_matches_transformers(encoder_folder, architecture):
    folder, tokens = encoder_folder(architecture), sequences()
    assert error(load(folder, precision="fp32").run(tokens), reference(folder, tokens)) < 1e-5


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_chosen_precision_is_close_to_transformers(encoder_folder, architecture, device):
    folder, tokens = encoder_folder(architecture), sequences()
    engine = load(folder, device)
    assert engine.device == device
    assert (engine.precision == "int8") == (device == "cpu" and architecture != "xlnet")
    assert error(engine.run(tokens), reference(folder, tokens)) < 0.03


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_results_depend_on_neither_batch_nor_threads(encoder_folder, precision):
    engine = load(encoder_folder("bert"), precision=precision, threads=3)
    tokens = sequences([7, 12, 33] * 40)
    alone = np.concatenate([engine.run(Ragged(ids, np.array([len(ids)]))) for ids in each_of(tokens)])
    with ThreadPoolExecutor(4) as pool:
        for together in pool.map(engine.run, [tokens] * 4):
            np.testing.assert_allclose(together, alone, atol=1e-5)


def test_processors_without_vnni_get_the_same_results(encoder_folder, monkeypatch):
    folder, tokens = encoder_folder("bert"), sequences()
    assert exact_integer_type() in (np.int8, np.uint8)
    here = load(folder).run(tokens)
    monkeypatch.setattr(onnx_runner, "exact_integer_type", lambda: np.uint8)
    np.testing.assert_array_equal(load(folder).run(tokens), here)


def test_old_weight_names_and_bf16_files_are_read(encoder_folder, tmp_path):
    folder = shutil.copytree(encoder_folder("bert"), tmp_path / "old")
    weights = load_file(folder / "model.safetensors")
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): each.bfloat16()
        for name, each in weights.items()
    }
    save_file(renamed, folder / "model.safetensors")
    tokens = sequences()
    assert error(load(folder, precision="fp32").run(tokens), reference(encoder_folder("bert"), tokens)) < 0.02


def test_a_model_that_int8_harms_runs_in_fp32(encoder_folder):
    assert load(encoder_folder("bert"), int8_is_accurate=False).precision == "fp32"


def test_batches_shrink_until_they_fit_in_memory(encoder_folder):
    folder, tokens = encoder_folder("bert"), sequences([20] * 30)
    model, room = AutoModel.from_pretrained(folder), 100

    def limit(module, args, kwargs):
        if kwargs["input_ids"].numel() > room:
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(limit, with_kwargs=True)
    assert error(TorchRunner(model).run(tokens), reference(folder, tokens)) < 1e-5
    room = 10
    with pytest.raises(MedglossError, match="memory"):
        TorchRunner(model).run(tokens)


@pytest.mark.parametrize(
    ("architecture", "settings", "message"),
    [
        ("bert", {"precision": "fp16"}, "auto, int8, bf16, fp32"),
        ("xlnet", {"precision": "int8"}, "auto, bf16, fp32"),
        ("bert", {"device": "tpu"}, "auto, cpu or cuda"),
        ("bert", {"threads": 0}, "1 or more"),
    ],
)
def test_impossible_settings_are_refused(encoder_folder, architecture, settings, message):
    with pytest.raises(MedglossError, match=message):
        load(encoder_folder(architecture), **settings)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_refused(encoder_folder):
    with pytest.raises(MedglossError, match="finds no GPU"):
        load(encoder_folder("bert"), "cuda")
