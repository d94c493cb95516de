import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from transformers import pipeline

from medgloss.errors import MedglossError
from medgloss.tagging import tagger as tagger_module
from medgloss.tagging import training, tuning
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.settings import Settings
from medgloss.tagging.spans import SPANS
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import span_keys
from tests.tagging.marked import parse
from tests.tiny_encoders import write_encoder

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def found(tagger, texts):
    return span_keys(tagger.tag(texts.texts, texts.sentences))


def test_training_reports_its_scores(trained):
    report = json.loads(json.dumps(trained[1]))
    assert [report[key] for key in ("precision", "recall", "f1", "fp32_f1", "int8_f1")] == [1] * 5
    assert report["labels"] == list(report["by_label"]) == ["Disease", "Drug"]
    assert report["curve"][-1]["loss"] < report["curve"][0]["loss"] / 2


@pytest.mark.parametrize(
    ("device", "precision"),
    [("cpu", "auto"), ("cpu", "fp32"), ("cpu", "bf16"), pytest.param("cuda", "auto", marks=needs_gpu)],
)
def test_every_precision_finds_the_spans(trained, notes, device, precision):
    assert found(
        Tagger.load(trained[0], device=device, precision=precision, threads=1), notes[1]
    ) == span_keys(notes[1].spans)


def test_transformers_runs_the_folder(trained):
    entities = pipeline("token-classification", str(trained[0]), aggregation_strategy="first")(
        "We gave aspirin for heart failure."
    )
    assert [(each["word"], each["entity_group"]) for each in entities] == [
        ("aspirin", "Drug"),
        ("heart failure", "Disease"),
    ]


def test_spans_depend_on_neither_company_nor_order_nor_threads(trained, notes, monkeypatch):
    tagger, texts = Tagger.load(trained[0], device="cpu", threads=2), notes[0]
    together = tagger.tag(texts.texts, texts.sentences)
    monkeypatch.setitem(tagger_module._CHUNK_CHARACTERS, "cpu", 1)
    with ThreadPoolExecutor(3) as pool:
        for apart in pool.map(lambda _: tagger.tag(texts.texts, texts.sentences[::-1]), range(3)):
            assert apart.drop_columns("score") == together.drop_columns("score")
            assert apart["score"].to_pylist() == pytest.approx(together["score"].to_pylist(), abs=1e-5)


def test_a_long_document_is_tagged_to_its_end(trained):
    texts = parse([(" " * 30_000 + "¶We gave [aspirin|Drug] for [fever|Disease].¶") * 15])
    assert found(Tagger.load(trained[0]), texts) == span_keys(texts.spans)


@pytest.mark.parametrize("marked", [[], [""], [" \u200b"], ["All went home."]])
def test_texts_without_spans_give_an_empty_table(trained, marked):
    texts = parse(marked)
    assert Tagger.load(trained[0]).tag(texts.texts, texts.sentences) == SPANS.empty_table()


@pytest.mark.parametrize(
    "name",
    [
        "tagger.json",
        "config.json",
        "tokenizer.json",
        *(f"model{part}.safetensors" for part in ("", ".exits", ".hints")),
    ],
)
def test_a_cut_off_file_is_reported(trained, tmp_path, name):
    folder = shutil.copytree(trained[0], tmp_path / "damaged")
    (folder / name).write_bytes((folder / name).read_bytes()[:30])
    with pytest.raises(MedglossError, match="damaged"):
        Tagger.load(folder)


def test_tagging_on_the_cpu_needs_neither_torch_nor_polars(trained):
    code = (
        "import sys, pyarrow; from medgloss.tagging.tagger import Tagger\n"
        "sentences = pyarrow.table({'doc': [0], 'start_char': [0], 'end_char': [26]})\n"
        "spans = Tagger.load(sys.argv[1], device='cpu').tag(['We gave aspirin for fever.'], sentences)\n"
        "print(len(spans), {'torch', 'transformers', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, trained[0]], text=True) == "2 set()\n"


@pytest.mark.parametrize(
    ("architecture", "precision"),
    [("distilbert", "fp32"), ("mpnet", "bf16"), ("roberta", "bf16"), ("xlnet", "fp32")],
)
def test_other_architectures_and_precisions_learn(notes, tmp_path, monkeypatch, architecture, precision):
    monkeypatch.setattr("medgloss.neural.training.native_float", lambda device: precision)
    encoder = write_encoder(tmp_path / "encoder", notes[0].texts, architecture)
    options = TaggerOptions(encoder=str(encoder), epochs=15, learning_rate=5e-3)
    report = training.train_tagger(*notes, options, tmp_path / "tagger")
    assert report["f1"] > 0.7
    assert (report["int8_f1"] is None) == (architecture == "xlnet")


def test_the_torch_path_and_its_benchmark_need_only_what_a_gpu_host_has(trained):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[2:]))\n"
        "import tests.conftest, tests.neural.conftest, tests.neural.test_engine, tests.neural.test_fit\n"
        "from benchmarks.bert_base import Tagger\n"
        "print(Tagger.load(sys.argv[1], precision='bf16').labels)"
    )
    absent = ["duckdb", "ml_dtypes", "onnx", "onnxruntime", "polars", "prefect", "scipy", "sklearn"]
    command = [sys.executable, "-c", code, trained[0], *absent]
    assert "Drug" in subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2])


def test_int8_is_used_only_once_it_is_shown_to_be_accurate(trained, notes, tmp_path, monkeypatch):
    def precision_after(dev):
        training.train_tagger(notes[0], dev, TaggerOptions(encoder=str(trained[0]), epochs=1), tmp_path)
        return Tagger.load(tmp_path, device="cpu").engine.precision

    assert precision_after(notes[1]) == "int8"
    assert precision_after(parse(["All went home."])) == "fp32"
    monkeypatch.setattr(tuning, "_TOLERANCE", -1)
    assert precision_after(notes[1]) == "fp32"


def test_later_exits_are_eased_only_where_that_costs_nothing(notes, tmp_path, monkeypatch):
    encoder = write_encoder(tmp_path / "encoder", notes[0].texts, num_hidden_layers=4)
    folder, options = tmp_path / "tagger", TaggerOptions(encoder=str(encoder), epochs=40, learning_rate=3e-3)
    training.train_tagger(*notes, options, folder)
    plain = Settings.read(folder)
    assert plain.confidence == 0.999, "so few spans show nothing"

    monkeypatch.setattr(tuning, "_LEAST_SPANS", 1)
    report = tuning.tune(folder, plain, notes[1])
    assert Settings.read(folder).confidence == [0.999, 0.9921, 0.937, 0.5]
    assert found(Tagger.load(folder), notes[1]) == span_keys(notes[1].spans) and report["f1"] == 1

    monkeypatch.setattr(tuning, "_TOLERANCE", -1)
    tuning.tune(folder, plain, notes[1])
    assert Settings.read(folder).confidence == 0.999


@pytest.mark.parametrize(("n_wrong", "wanted"), [(0, 0.5), (1, 0.5), (9, 0.6)])
def test_the_threshold_moves_only_for_a_clear_gain(n_wrong, wanted):
    spans = parse(["[a|Drug]"] * (200 + n_wrong)).spans
    scored = spans.append_column("score", [[0.65] * 200 + [0.55] * n_wrong])
    assert tuning.best_threshold(scored, span_keys(spans[:200]), 0.5) == wanted


def test_the_seed_decides_the_weights(trained, notes, tmp_path):
    def weights(seed):
        options = TaggerOptions(encoder=str(trained[0]), epochs=1, seed=seed, device="cpu")
        training.train_tagger(*notes, options, tmp_path)
        return (tmp_path / "model.safetensors").read_bytes()

    assert weights(1) == weights(1) != weights(2)


@pytest.mark.parametrize("marked", [[], ["No spans."], ["a[ |Drug]b"]])
def test_a_set_with_nothing_to_learn_is_refused(trained, notes, tmp_path, marked):
    with pytest.raises(MedglossError, match="nothing to learn"):
        training.train_tagger(parse(marked), notes[1], TaggerOptions(encoder=str(trained[0])), tmp_path)


@pytest.mark.parametrize(
    "settings",
    [
        {"epochs": 0},
        {"learning_rate": float("nan")},
        {"seed": -1},
        {"shots": 0},
        {"method": "pointer"},
        {"fusion": "concat"},
        {"layers": 2, "encoder": "word2vec"},
    ],
)
def test_impossible_options_are_refused(settings):
    with pytest.raises(MedglossError, match="--" + next(iter(settings)).replace("_", "-")):
        TaggerOptions(**settings)
