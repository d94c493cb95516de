import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from medgloss.neural.batches import batch_by_length, chunk_by_size
from medgloss.neural.checkpoint import Checkpoint

quick = settings(derandomize=True, deadline=None, max_examples=60)


@quick
@given(counts=st.lists(st.integers(0, 70), max_size=6), max_tokens=st.integers(6, 24))
def test_windows_hold_every_piece_with_context(encoder_folder, counts, max_tokens):
    tokeniser = Checkpoint.find(encoder_folder("bert")).tokeniser(max_tokens=max_tokens)
    pieces = tokeniser.split([" ".join(("no", "fever", "the")[i % 3] for i in range(n)) for n in counts])
    windows = tokeniser.cover(pieces)
    tokens = windows.tokens
    assert pieces.counts.tolist() == counts
    assert (tokens.lengths <= max_tokens).all()
    assert windows.sources[windows.places].tolist() == list(range(sum(counts)))
    assert tokens.values[windows.places].tolist() == pieces.ids.tolist()

    wanted = (max_tokens - 2) // 8
    for piece, place in enumerate(windows.places):
        same_text = np.flatnonzero(pieces.text_numbers == pieces.text_numbers[piece])
        around = same_text[abs(same_text - piece) <= wanted]
        assert windows.sources[around - piece + place].tolist() == around.tolist()


@quick
@given(
    lines=st.lists(st.text("no fever  \t\n\xa0\u0301\u200b\x00.,-ïİβ头痛🙂[SEP]", max_size=30), max_size=5)
)
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
def test_pieces_are_the_tokenizers_own(encoder_folder, architecture, lines):
    folder = encoder_folder(architecture)
    lines = [" ".join(f"{line}{'e' * n}" for n in range(len(line) * 3)) for line in lines] + lines
    pieces = Checkpoint.find(folder).tokeniser(max_tokens=20).split(lines)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    wanted = tokenizer.encode_batch(lines, add_special_tokens=False)
    assert pieces.counts.tolist() == [len(each) for each in wanted]
    assert pieces.ids.tolist() == [number for each in wanted for number in each.ids]
    assert list(zip(pieces.starts, pieces.ends, strict=True)) == [
        at for each in wanted for at in each.offsets
    ]


def test_special_tokens_in_a_document_are_text(encoder_folder):
    tokeniser = Checkpoint.find(encoder_folder("bert")).tokeniser(max_tokens=20)
    assert not {0, 1, 2} & set(tokeniser.split(["no [SEP] [PAD] [CLS]"]).ids.tolist())


@quick
@given(lengths=st.lists(st.integers(1, 40), max_size=60), multiple=st.sampled_from([1, 4]))
def test_batches_hold_each_row_once_within_the_budget(lengths, multiple):
    widths = -(-np.array(lengths, int) // multiple) * multiple
    batches = batch_by_length(np.array(lengths, int), max_tokens=32, multiple=multiple)
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(set(widths[batch])) == 1
        assert len(batch) == 1 or widths[batch].sum() <= 32


@quick
@given(sizes=st.lists(st.integers(0, 40), max_size=30))
def test_chunks_tile_the_rows(sizes):
    chunks = [sizes[chunk] for chunk in chunk_by_size(np.array(sizes, int), 25)]
    assert [size for chunk in chunks for size in chunk] == sizes
    assert all(chunk and sum(chunk[:-1]) < 25 for chunk in chunks)
