import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForTokenClassification

from medgloss.errors import MedglossError
from medgloss.neural import hardware, onnx_runner
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.graph import exact_integer_type
from medgloss.neural.networks import Network, make_network
from medgloss.neural.ragged import Ragged
from medgloss.neural.torch_runner import TorchRunner
from tests.tiny_encoders import ARCHITECTURES

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def sequences(lengths=(5, 64, 1, 17, 5, 30, 5)):
    return Ragged(np.random.default_rng(0).integers(4, 40, sum(lengths)), np.array(lengths))


def each_of(tokens):
    return np.split(tokens.values, tokens.firsts[1:])


def load(folder, device="cpu", classifies=False, **settings):
    return Engine.load(Checkpoint.find(folder), classifies=classifies, device=device, **settings)


def with_torch(folder, classifies, confidence=None):
    settings = {"device": "cpu", "precision": "fp32", "threads": 1}
    return TorchRunner.load(Checkpoint.find(folder), classifies=classifies, confidence=confidence, **settings)


def with_exits(encoder, folder):
    torch.manual_seed(0)
    checkpoint = Checkpoint.find(encoder)
    network = make_network(
        checkpoint.torch_model(AutoModelForTokenClassification, num_labels=3), checkpoint, 0.5
    )
    for head in network.exits:
        torch.nn.init.normal_(head.weight, std=0.25)
    network.save(folder)
    return folder


def reference(folder, tokens, auto_class=AutoModel):
    model = auto_class.from_pretrained(folder, dtype=torch.float32)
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


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_torch_matches_transformers_in_padded_batches(encoder_folder, architecture):
    folder, tokens = encoder_folder(architecture), sequences()
    assert error(with_torch(folder, classifies=False).run(tokens), reference(folder, tokens)) < 1e-5
    assert error(load(folder, precision="bf16").run(tokens), reference(folder, tokens)) < 0.03


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "mpnet", "roberta"])
def test_both_runners_take_the_same_exits(encoder_folder, architecture, tmp_path):
    folder, tokens = with_exits(encoder_folder(architecture), tmp_path), sequences()
    full_depth = reference(folder, tokens, AutoModelForTokenClassification)
    n_early = []
    # On the CPU a sequence's first token leaves with its last other one, and in torch it stays.
    others = np.setdiff1d(np.arange(len(tokens.values)), tokens.firsts)
    for confidence in (1.0, [1.0, 0.7], 0.7, 0.01):
        logits = load(folder, classifies=True, confidence=confidence, precision="fp32").run(tokens)[others]
        in_torch = with_torch(folder, classifies=True, confidence=confidence).run(tokens)[others]
        assert error(in_torch, logits) < 1e-5
        n_early.append((abs(logits - full_depth[others]).max(axis=1) > 0.5).sum())
    assert n_early[0] == 0 and n_early == sorted(set(n_early))


@pytest.mark.parametrize("classifies", [True, False])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_short_sequences_that_end_early_change_no_other(encoder_folder, tmp_path, classifies, device):
    folder, tokens = with_exits(encoder_folder("mpnet"), tmp_path), sequences([2, 3] * 200)
    settings = {"classifies": classifies, "confidence": 0.6, "precision": "fp32"}
    others = np.setdiff1d(np.arange(len(tokens.values)), tokens.firsts)
    wanted = with_torch(folder, classifies, 0.6).run(tokens)
    assert error(load(folder, device, **settings).run(tokens)[others], wanted[others]) < 1e-3


@needs_gpu
@pytest.mark.parametrize("architecture", ["bert", "mpnet"])
@pytest.mark.parametrize("confidence", [None, 0.01, [1.0, 0.7]])
def test_threads_on_cuda_take_the_exits_of_the_cpu(encoder_folder, tmp_path, architecture, confidence):
    folder, tokens = with_exits(encoder_folder(architecture), tmp_path), sequences([7, 64, 1, 33] * 40)
    wanted = with_torch(folder, True, confidence).run(tokens)
    engine = load(folder, "cuda", classifies=True, confidence=confidence, precision="fp16")
    with ThreadPoolExecutor(4) as pool:
        for logits in pool.map(engine.run, [tokens] * 8):
            # Rounding can tip a token that is at the very edge of an exit.
            assert (abs(logits - wanted).max(axis=1) < 0.03).mean() > 0.98


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_lost_exits_are_reported(encoder_folder, tmp_path, precision):
    (with_exits(encoder_folder("bert"), tmp_path) / "model.exits.safetensors").unlink()
    with pytest.raises(MedglossError, match=r"exits.*Restore the folder"):
        load(tmp_path, classifies=True, confidence=0.9, precision=precision)


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_results_depend_on_neither_batch_nor_threads(encoder_folder, tmp_path, precision):
    folder = with_exits(encoder_folder("bert"), tmp_path)
    engine = load(folder, classifies=True, confidence=0.7, precision=precision, threads=3)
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
    assert error(TorchRunner(Network(model)).run(tokens), reference(folder, tokens)) < 1e-5
    room = 10
    with pytest.raises(MedglossError, match="memory"):
        TorchRunner(Network(model)).run(tokens)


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


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("250000 100000", 3), ("9900 100", 8)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(hardware, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert hardware.usable_cores() == cores
