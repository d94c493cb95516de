"""Documents with their mentions spelt out, and workspaces that hold them."""

from collections import defaultdict

import polars as pl

from benchmarks.given import store_annotated
from medgloss import frames
from medgloss.assertion.options import FLAGS


def mention(text, words, concept_id=None, concept_name=None, **more):
    """A mention of the first place where the words stand, or of a pair of offsets."""
    start, end = (text.index(words), text.index(words) + len(words)) if isinstance(words, str) else words
    doubts = [more.get(flag, False) for flag in FLAGS if flag != "historical"]
    return {
        "affirmed": None if None in doubts else not any(doubts),
        "start_char": start,
        "end_char": end,
        "text": text[start:end],
        "label": "Disease",
        "score": 1.0,
        "concept_id": concept_id,
        "concept_name": concept_name,
        "terminology": "terms",
        "method": "name",
        **dict.fromkeys(FLAGS, False),
        **more,
    }


class Notes:
    def __init__(self, root):
        self.root = root
        self.mentions = {}

    @staticmethod
    def note(corpus, doc_id, text, mentions=(), **fields):
        return {"corpus": corpus, "doc_id": doc_id, "text": text, "mentions": list(mentions), **fields}

    def store(self, notes, terminology=None, *, annotate=True):
        corpora = defaultdict(list)
        for note in notes:
            self.mentions[note["corpus"], note["doc_id"]] = note["mentions"]
            corpora[note["corpus"]].append({k: v for k, v in note.items() if k not in ("corpus", "mentions")})
        batches = {corpus: [pl.DataFrame(rows)] for corpus, rows in corpora.items()}
        store_annotated(self.root, batches, self._mentions_of if annotate else None, terminology)
        return self

    def _mentions_of(self, texts):
        keys = enumerate(texts.select("corpus", "doc_id").rows())
        return pl.DataFrame(
            [row | {"doc": doc} for doc, key in keys for row in self.mentions[key]], frames.MENTIONS
        )
