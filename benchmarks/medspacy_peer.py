"""medspaCy's ConText, with its default rules, on given spans. It runs in medspaCy's own environment.

Argument: a JSON list of texts, each with its spans and the starts of its sentences.
"""

import json
import sys
import time
from pathlib import Path

import medspacy
import numpy as np
from spacy.attrs import SENT_START
from spacy.util import filter_spans

FLAGS = ("negated", "uncertain", "historical", "family", "hypothetical")

if __name__ == "__main__":
    nlp = medspacy.load(medspacy_enable=["medspacy_tokenizer", "medspacy_context"])
    context = nlp.get_pipe("medspacy_context")
    notes = json.loads(Path(sys.argv[1]).read_bytes())

    started = time.process_time()
    docs = [nlp.make_doc(text) for text, _, _ in notes]
    tokenising = time.process_time() - started
    spans = [
        [doc.char_span(start, end, "MENTION", alignment_mode="expand") for start, end in places]
        for doc, (_, places, _) in zip(docs, notes, strict=True)
    ]
    for doc, own, (_, _, starts) in zip(docs, spans, notes, strict=True):
        opens = [1 if token.i == 0 or token.idx in starts else -1 for token in doc]
        doc.from_array([SENT_START], np.array(opens).astype(np.uint64))
        doc.ents = filter_spans(own)

    started = time.process_time()
    for doc in docs:
        context(doc)
    asserting = time.process_time() - started
    flags = [[getattr(span._, f"is_{flag}") for flag in FLAGS] for own in spans for span in own]
    print(json.dumps({"tokenising": tokenising, "asserting": asserting, "flags": flags}))
