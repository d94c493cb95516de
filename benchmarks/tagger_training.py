"""Training the default tagger to the F1 of `transformers.Trainer` at its defaults, on one thread.

Both start from MiniLM and the same sentences of BC5CDR, and neither sees a terminology.
"""

import time
from collections import defaultdict
from itertools import count
from pathlib import Path

import torch
import transformers

from benchmarks import tagger_data
from benchmarks.report import Row
from medgloss.evaluation.scores import score
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.options import ENCODERS, TaggerOptions
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import IGNORED, SpanKey, span_keys, tag_names
from medgloss.tagging.training import train_tagger

WORK = "Train a MiniLM tagger"
N_ABSTRACTS = 450
_MOST_EPOCHS = 4


def run(data: Path, scratch: Path) -> list[Row]:
    torch.set_num_threads(1)
    sets = tagger_data.subset(tagger_data.bc5cdr(data, scratch), (N_ABSTRACTS, None, None), None)
    train, dev, test = (each.for_tagger() for each in (sets.train, sets.dev, sets.test))

    started = time.process_time()
    classify = _with_trainer(train, scratch / "trainer")
    theirs = time.process_time() - started
    their_dev, their_test = (score(_spans(classify, each), span_keys(each.spans)).f1 for each in (dev, test))

    # The development set alone decides how many epochs are enough. Each try starts afresh.
    for epochs in count(1):
        started, folder = time.process_time(), scratch / f"epochs-{epochs}"
        own_dev = train_tagger(train, dev, TaggerOptions(epochs=epochs, device="cpu"), folder)["f1"]
        own = time.process_time() - started
        if own_dev >= their_dev or epochs == _MOST_EPOCHS:
            break
    own_test = score(span_keys(Tagger.load(folder).tag(test.texts, test.sentences)), span_keys(test.spans)).f1
    note = "F1 {:.1%} on dev and {:.1%} on test".format
    return [
        Row(WORK, f"medgloss, --epochs {epochs}", own, "CPU s", note=note(own_dev, own_test)),
        Row(WORK, "`transformers.Trainer`", theirs, "CPU s", theirs / own, note(their_dev, their_test)),
    ]


def _with_trainer(train: TaggedTexts, folder: Path) -> transformers.Pipeline:
    """The recipe of transformers' own guide: a tag on each word's first piece, and padding by the batch."""
    names = tag_names(train.labels)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODERS["en"])
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        ENCODERS["en"], id2label=dict(enumerate(names)), num_labels=len(names)
    )
    gold = defaultdict(list)
    for doc, *span in span_keys(train.spans):
        gold[doc].append(span)

    def example(doc: int, start: int, end: int) -> dict[str, list[int]]:
        pieces = tokenizer(train.texts[doc][start:end], truncation=True, return_offsets_mapping=True)
        words, tags = [None, *pieces.word_ids()], []
        for number, (offset, _) in enumerate(pieces.pop("offset_mapping")):
            at = start + offset
            inside = (f"{'BI'[at > first]}-{label}" for first, stop, label in gold[doc] if first <= at < stop)
            is_first = words[number + 1] not in (None, words[number])
            tags.append(names.index(next(inside, "O")) if is_first else IGNORED)
        return {**pieces, "labels": tags}

    transformers.Trainer(
        model,
        transformers.TrainingArguments(str(folder), use_cpu=True, disable_tqdm=True),
        transformers.DataCollatorForTokenClassification(tokenizer),
        [example(*sentence) for sentence in _sentences(train)],
    ).train()
    return transformers.pipeline(
        "token-classification", model.eval(), tokenizer=tokenizer, aggregation_strategy="first", device="cpu"
    )


def _spans(classify: transformers.Pipeline, tagged: TaggedTexts) -> set[SpanKey]:
    return {
        (doc, start + each["start"], start + each["end"], each["entity_group"])
        for doc, start, end in _sentences(tagged)
        for each in classify(tagged.texts[doc][start:end])
    }


def _sentences(tagged: TaggedTexts) -> list[tuple[int, int, int]]:
    columns = (tagged.sentences[name].to_pylist() for name in ("doc", "start_char", "end_char"))
    return list(zip(*columns, strict=True))
