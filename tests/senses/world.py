"""A small terminology, and texts in which each sense keeps its own company."""

import random

import polars as pl

from medgloss import frames
from medgloss.senses.concepts import Glossary
from medgloss.senses.instances import INSTANCES, Examples

# Each concept's term, name, semantic type and typical words. Two senses of "MI" share a type.
CONCEPTS = {
    "infarct": (
        "MI",
        "myocardial infarction",
        "Disease",
        "troponin angina coronary stent ischaemia thrombus",
    ),
    "leak": ("MI", "mitral insufficiency", "Disease", "valve murmur leaflet prolapse annulus systolic"),
    "talk": ("MI", "motivational interviewing", "Therapy", "counsellor smoking session drinking habit coach"),
    "virus": ("cold", "common cold", "Disease", "cough sneeze rhinovirus throat nasal mucus"),
    "chill": ("cold", "low temperature", "Phenomenon", "winter freezing frost shiver climate snow"),
    "joints": ("RA", "rheumatoid arthritis", "Disease", "synovitis swollen knuckle methotrexate"),
    "chamber": ("RA", "right atrium", "Body Part", "catheter septum tricuspid pacing"),
}
TRAINED = ("infarct", "leak", "talk", "virus", "chill")
_FILLERS = "study group result patient report week finding change".split()


def glossary(concepts=CONCEPTS):
    return Glossary(*tables(concepts).values())


def tables(concepts=CONCEPTS):
    """Only the concepts that training leaves out have a definition."""
    rows = [
        {
            "concept_id": key,
            "name": name,
            "semantic_type": kind,
            "definition": None if key in TRAINED else words,
        }
        for key, (_, name, kind, words) in concepts.items()
    ]
    rows.append({"concept_id": "heart", "name": "cardiac disorder"})
    names = [
        {"concept_id": key, "name": name, "preferred": name == each[1]}
        for key, each in concepts.items()
        for name in each[:2]
    ]
    relations = [
        {"concept_id": key, "relation": "parent", "related_id": "heart"} for key in ("infarct", "leak")
    ]
    parts = {"concepts": rows, "names": names, "relations": relations}
    return {name: pl.LazyFrame(part, frames.TERMINOLOGY[name]) for name, part in parts.items()}


def marked(*rows):
    """Examples from pairs of a text, with its term between stars, and a gold concept."""
    texts, instances = [], []
    for doc, (text, _) in enumerate(rows):
        before, term, after = text.split("*")
        texts.append(before + term + after)
        candidates = [key for key, each in CONCEPTS.items() if each[0] == term]
        instances.append((doc, len(before), len(before + term), candidates))
    return Examples(
        pl.Series(texts, dtype=pl.String),
        pl.DataFrame(instances, INSTANCES, orient="row"),
        pl.Series([gold for _, gold in rows], dtype=pl.String),
    )


def examples(n, *, seed, concepts=TRAINED):
    rng = random.Random(seed)

    def side(key):
        return " ".join([*rng.sample(CONCEPTS[key][3].split(), 3), rng.choice(_FILLERS)])

    rows = [(f"{side(key)} *{CONCEPTS[key][0]}* {side(key)}.", key) for _ in range(n) for key in concepts]
    return marked(*rows)
