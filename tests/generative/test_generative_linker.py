import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import polars as pl
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from benchmarks.linking_data import indexed
from medgloss.errors import MedglossError
from medgloss.linking.generative.linker import RANKED, GenerativeLinker
from medgloss.linking.generative.options import GenerativeOptions
from medgloss.linking.generative.reranker import Reranker
from medgloss.linking.generative.training import train_generative
from medgloss.neural.checkpoint import Checkpoint
from tests.tiny_encoders import write_encoder

ORGANS = {"01": "胃", "02": "肾", "03": "肝", "04": "肺"}
# What a clinician writes, and the standard term.
ACTS = {"1": ("摘掉", "切除术"), "2": ("缝好", "修补术"), "3": ("取样", "活检术")}
CODES = {code: f"{organ}手术" for code, organ in ORGANS.items()} | {
    f"{code}.{act}": organ + ACTS[act][1] for (code, organ), act in product(ORGANS.items(), ACTS)
}
TINY = GenerativeOptions(
    generator_layers=1,
    generator_width=48,
    generator_feedforward=64,
    generator_dropout=0,
    generator_epochs=60,
    generator_learning_rate=1e-2,
    reranker_layers=1,
)


def examples(rows):
    return pl.DataFrame(rows, {"string": pl.String, "concept_ids": pl.List(pl.String)}, orient="row")


def written(sides):
    cases = product(sides, ORGANS.items(), ACTS)
    return [(side + organ + ACTS[act][0], [f"{code}.{act}"]) for side, (code, organ), act in cases]


def code_list(folder, codes):
    (folder / "codes.txt").write_text("".join(f"{code}\t{name}\n" for code, name in codes.items()), "utf-8")
    return indexed(folder / "codes.txt", folder)


def chosen(linker, strings):
    found = linker.rank(pl.Series(strings, dtype=pl.String)).filter("chosen")
    return [sorted(found.filter(query=row)["concept_id"]) for row in range(len(strings))]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generative")
    terminology = code_list(folder, CODES)
    train = examples([*written("左右前"), ("胃肾联合", ["01.1", "02.1"]), ("今日复诊", [])])
    encoder = write_encoder(folder / "encoder", [*CODES.values(), *train["string"]])
    options = replace(TINY, encoder=str(encoder))
    report = train_generative(train, examples(written("后")), terminology, options, folder / "model")
    shutil.rmtree(encoder)
    return folder / "model", terminology, report


@pytest.fixture(scope="module")
def linker(trained):
    return GenerativeLinker.load(*trained[:2])


def test_training_learns_and_writes_no_pickle(trained):
    folder, _, report = trained
    assert report["curve"][-1]["loss"] < report["curve"][0]["loss"] / 2
    assert report["categories"] == len(ORGANS)
    assert {file.suffix for file in folder.rglob("*.*")} == {".json", ".safetensors"}


def test_new_wordings_link_though_they_share_only_the_organ_with_their_term(linker):
    strings, gold = zip(*written("上"), strict=True)
    assert chosen(linker, strings) == list(gold)


def test_a_string_gets_several_concepts_or_none(linker):
    strings = ["胃肾联合", "今日复诊", "nivolumab", "", " —— ", "x" * 5000]
    assert chosen(linker, strings) == [["01.1", "02.1"], [], [], [], [], []]
    assert linker.rank(pl.Series([], dtype=pl.String)).schema == RANKED


def test_results_depend_on_neither_the_batch_nor_the_thread(linker):
    strings = pl.Series(["左胃摘掉", " 左胃摘掉", "肝修补术", "左右前后肺取样取样取样"])
    together = linker.rank(strings)
    with ThreadPoolExecutor(2) as pool:
        for row, alone in enumerate(pool.map(linker.rank, (strings[[row]] for row in range(4)))):
            own = together.filter(query=row)
            assert own["concept_id"].to_list() == alone["concept_id"].to_list() != []
            assert own["score"].to_list() == pytest.approx(alone["score"].to_list(), abs=2e-4)


def test_a_later_release_gives_its_new_concepts_and_not_its_retired_ones(trained, tmp_path):
    codes = {code: name for code, name in CODES.items() if not code.startswith("04")}
    later = GenerativeLinker.load(
        trained[0], code_list(tmp_path, codes | {"05": "脾手术", "05.1": "脾移植术"})
    )
    assert chosen(later, ["脾移植术", "左肾缝好"]) == [["05.1"], ["02.2"]]
    assert not later.rank(pl.Series(["左肺摘掉"]))["concept_id"].str.starts_with("04").any()


@pytest.mark.parametrize(
    "file",
    ["ranking.json", "generator/vocabulary.json", "generator/0/model.safetensors", "reranker/config.json"],
)
def test_a_damaged_folder_is_refused(trained, tmp_path, file):
    folder = shutil.copytree(trained[0], tmp_path / "model")
    (folder / file).write_text("{")
    with pytest.raises(MedglossError, match=str(folder)):
        GenerativeLinker.load(folder, trained[1])


def test_three_models_learn_from_a_flat_english_terminology_alone(write, tmp_path):
    names = {"1": "gout", "2": "anemia", "3": "asthma"}
    table = "concept_id,name,synonyms\n1,gout,podagra\n2,anemia,\n3,asthma,\n"
    terminology = indexed(write("terms.csv", table), tmp_path)
    options = replace(
        TINY,
        encoder=str(write_encoder(tmp_path / "encoder", names.values())),
        lexicon=str(write("words.txt", "emia\n")),
        shared_generator=False,
        generator_epochs=1,
        beams=2,
        generator_width=8,
        generator_heads=1,
    )
    with pytest.raises(MedglossError, match="nothing to learn from"):
        train_generative(
            examples([]), examples([]), terminology, replace(options, names_per_epoch=0), tmp_path
        )
    report = train_generative(examples([]), examples([]), terminology, options, tmp_path / "model")
    linker = GenerativeLinker.load(tmp_path / "model", terminology)
    assert (report["categories"], len(linker.generator.models)) == (1, 3)
    assert linker.generator.vocabulary.words == ["emia"]
    assert chosen(linker, ["Podagra", "ASTHMA"]) == [["1"], ["3"]]


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "mpnet", "roberta", "xlnet"])
def test_the_reranker_agrees_with_its_saved_model_run_by_transformers(tmp_path, architecture):
    strings, terms = pl.Series(["renal cyst " * 40, "gout"]), pl.Series(["kidney cyst", "gout"])
    encoder = write_encoder(tmp_path / "encoder", [*strings, *terms], architecture)
    Reranker.new(Checkpoint.find(encoder), n_layers=1, mark_shared=True).save(tmp_path / "model")
    reranker = Reranker.load(tmp_path / "model", "cpu")
    reference = AutoModelForSequenceClassification.from_pretrained(tmp_path / "model")
    pairs = reranker.encode(strings[1:], terms[1:])
    inputs = {"input_ids": torch.tensor(pairs.ids.values[None])}
    if architecture in ("bert", "roberta"):
        assert set(pairs.types.values) == {2, 3}
        inputs["token_type_ids"] = torch.tensor(pairs.types.values[None])
    assert reference.config.num_hidden_layers == 1
    assert reranker.score(strings, terms)[1] == pytest.approx(reference(**inputs).logits.item(), abs=1e-6)
