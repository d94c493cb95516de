from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss.evaluation.splits import assign_splits
from medgloss.frames import LABELLED_TEXTS, LABELS


def frames(rows):
    """From (text, source_id, split, label, concept) rows."""
    texts = [(str(n), text, source, split) for n, (text, source, split, _, _) in enumerate(rows)]
    labels = [(str(n), 0, 1, row[0][0], row[3], [row[4]], None) for n, row in enumerate(rows) if row[3]]
    return pl.DataFrame(texts, LABELLED_TEXTS, orient="row"), pl.DataFrame(labels, LABELS, orient="row")


def splits_of(rows, seed=0):
    return assign_splits(*frames(rows), seed=seed)["split"].to_list()


def test_each_sense_is_split_70_10_20():
    sizes = {("MI", "heart"): 100, ("MI", "valve"): 30, ("RA", "joint"): 50, ("RA", "atrium"): 10}
    rows = [(f"{sense} {n}", None, None, *sense) for sense, size in sizes.items() for n in range(size)]
    counts = Counter((*row[3:], split) for row, split in zip(rows, splits_of(rows), strict=True))
    for sense, size in sizes.items():
        assert [counts[*sense, split] * 100 / size for split in ("train", "dev", "test")] == [70, 10, 20]


def test_a_rare_label_is_spread_although_its_texts_also_hold_a_common_one():
    texts, labels = frames([(f"text {n}", None, None, "Disease", f"D{n % 7}") for n in range(200)])
    rare = labels[::20].with_columns(label=pl.lit("Device"))
    result = assign_splits(texts, pl.concat([labels, rare]), seed=3).join(rare, on="doc_id")
    assert Counter(result["split"]) == {"train": 7, "dev": 1, "test": 2}


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_two_is_trained_on(seed):
    rows = [(f"text {n}", None, None, "Term", f"C{n // 2}") for n in range(100)]
    splits = splits_of(rows, seed)
    assert all("train" in splits[n : n + 2] for n in range(0, 100, 2))
    assert Counter(splits) == {"train": 70, "dev": 10, "test": 20}


def test_the_seed_decides():
    rows = [(f"text {n}", None, None, "Term", "C") for n in range(50)]
    assert splits_of(rows, 1) == splits_of(rows, 1) != splits_of(rows, 2)


def test_new_texts_follow_a_given_one_with_their_source_or_wording():
    rows = [
        ("Acute  MI", "1", "test", "MI", "C"),
        ("acute mi ", None, None, "MI", "C"),
        ("another passage", "1", None, "MI", "C"),
        ("old MI", "2", "train", "MI", "C"),
        ("old MI", "3", "dev", "MI", "C"),
        ("old MI", "4", None, "MI", "C"),
    ]
    assert splits_of(rows) == ["test", "test", "test", "train", "dev", "dev"]


ROW = st.tuples(
    st.sampled_from("abcdefghijklmnop"),
    st.none() | st.sampled_from("12345678"),
    st.none(),
    st.sampled_from([None, "X", "Y"]),
    st.sampled_from("CD"),
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(ROW, min_size=1, max_size=20), st.randoms())
def test_nothing_is_on_two_sides_and_order_does_not_matter(rows, random):
    splits = splits_of(rows)
    for column in (0, 1):
        sides = {(row[column], split) for row, split in zip(rows, splits, strict=True) if row[column]}
        assert len(sides) == len({value for value, _ in sides})
    order = random.sample(range(len(rows)), len(rows))
    assert splits_of([rows[n] for n in order]) == [splits[n] for n in order]
    assert set(splits) <= {"train", "dev", "test"}
