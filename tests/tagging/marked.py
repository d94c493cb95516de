"""Inline marks: `[aspirin|Drug]` is a span, which may nest, and `¶` is a space that ends a sentence."""

import re

import pyarrow as pa

from medgloss.tagging.examples import TaggedTexts

_MARK = re.compile(r"\[([^][|]*)\|(\w+)\]")
_SENTENCES = pa.schema({"doc": pa.int32(), "start_char": pa.int32(), "end_char": pa.int32()})


def spans_table(keys):
    schema = _SENTENCES.append(pa.field("label", pa.string()))
    return pa.Table.from_pylist([dict(zip(schema.names, key, strict=True)) for key in keys], schema)


def parse(marked):
    texts, sentences, spans = [], [], []
    for doc, text in enumerate(marked):
        while mark := _MARK.search(text):
            start = mark.start() - text.count("[", 0, mark.start()) + text.count("]", 0, mark.start())
            spans.append((doc, start, start + len(mark[1]), mark[2]))
            text = text[: mark.start()] + mark[1] + text[mark.end() :]
        sentences += [(doc, *each.span(), "") for each in re.finditer("[^¶]+", text)]
        texts.append(text.replace("¶", " "))
    return TaggedTexts(texts, spans_table(sentences).drop_columns("label"), spans_table(spans))
