"""MedCAT on a terminology table, with a process for each core. It runs in MedCAT's own environment.

Arguments: the table, a JSON list of texts to time, another to find mentions in, and the number of processes.
"""

import json
import multiprocessing
import sys
import time
from pathlib import Path

import pandas as pd
from medcat.cat import CAT
from medcat.config import Config
from medcat.model_creation.cdb_maker import CDBMaker
from medcat.vocab import Vocab


def build(table: str) -> CAT:
    """The regex tokeniser with no spell check is MedCAT's fastest setting."""
    config = Config()
    config.general.nlp.provider = "regex"
    config.general.spell_check = False
    concepts = pd.read_csv(table, sep="\t", dtype=str, keep_default_na=False)
    names = [
        (concept_id, name, "A" if place else "P")
        for concept_id, preferred, synonyms in concepts[["concept_id", "name", "synonyms"]].to_numpy()
        for place, name in enumerate([preferred, *filter(None, synonyms.split("|"))])
    ]
    cdb = CDBMaker(config).prepare_csvs([pd.DataFrame(names, columns=["cui", "name", "name_status"])])
    return CAT(cdb, Vocab(), config)


def mentions(text: str) -> list[tuple[int, int, str]]:
    return [(each["start"], each["end"], each["cui"]) for each in cat.get_entities(text)["entities"].values()]


if __name__ == "__main__":
    started = time.perf_counter()
    cat = build(sys.argv[1])
    build_seconds = time.perf_counter() - started
    timed, scored = (json.loads(Path(path).read_bytes()) for path in sys.argv[2:4])
    with multiprocessing.get_context("fork").Pool(int(sys.argv[4])) as pool:
        found = pool.map(mentions, scored, chunksize=20)
        started = time.perf_counter()
        pool.map(mentions, timed, chunksize=50)
        rate = len(timed) / (time.perf_counter() - started)
    print(json.dumps({"rate": rate, "build_seconds": build_seconds, "mentions": found}))
