"""scispaCy's candidate generator on a terminology table. It runs in scispaCy's own environment.

Arguments: the table, a folder that keeps the index, and a JSON list of strings to time.
Times are CPU seconds.
"""

import contextlib
import csv
import json
import sys
import time
from pathlib import Path

from scispacy.candidate_generation import CandidateGenerator, create_tfidf_ann_index
from scispacy.linking_utils import Entity, KnowledgeBase

# What scispaCy's own EntityLinker asks for.
NEIGHBOURS = 30

if __name__ == "__main__":
    table, folder, strings = map(Path, sys.argv[1:4])
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    kb = KnowledgeBase(
        Entity(row["concept_id"], row["name"], list(filter(None, row["synonyms"].split("|")))) for row in rows
    )
    folder.mkdir(exist_ok=True)
    started = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        aliases, vectorizer, index = create_tfidf_ann_index(str(folder), kb)
    if not (built := folder / "seconds.txt").exists():
        built.write_text(str(time.process_time() - started))
    generator, timed = CandidateGenerator(index, vectorizer, aliases, kb), json.loads(strings.read_bytes())
    seconds = []
    for _ in range(3):
        started = time.process_time()
        generator(timed, NEIGHBOURS)
        seconds.append(time.process_time() - started)
    print(json.dumps({"rate": len(timed) / min(seconds), "build_seconds": float(built.read_text())}))
