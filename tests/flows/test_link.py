import json
import subprocess
import sys

import polars as pl

WATCHED = """import sys
from medgloss.cli import main
try:
    main()
finally:
    assert not {"prefect", "torch"} & set(sys.modules)
"""


def test_a_linker_serves_link_evaluate_and_annotate(user):
    def linked(name):
        return pl.read_csv(name, infer_schema=False).select("id", "concept_id", "method").rows()

    user.write("in.csv", "id,term\n001,astma\n002,\n003,podagra\n")
    assert "Linked 1 of 2 terms" in user("link in.csv --terminology terms.csv --out out.csv")
    assert linked("out.csv") == [("001", "D2", "ngram"), ("002", None, None), ("003", None, "unlinked")]
    assert "Name a new file" in user.fails("link in.csv --out in.csv")

    user.write("pairs.csv", "term,concept_id,split\npodagra,D1,train\nwheezing,D2,train\nPodagra,D1,test\n")
    user("ingest labels pairs.csv --dataset mine")
    assert "linker-1 is now active" in user("train linker --dataset mine")
    scores = json.loads(user("evaluate linker --dataset mine --json"))
    assert (scores["accuracy"], scores["chip_score"], scores["n_unseen"]) == (1, 1, 0)
    subprocess.run([sys.executable, "-c", WATCHED, "link", "in.csv", "--out", "out.csv"], check=True)
    assert linked("out.csv")[2] == ("003", "D1", "learnt")

    user.write("notes.jsonl", [{"id": "1", "text": "Podagra again."}])
    user.write("terms.csv", "concept_id,name\nA0,acne\nD1,gout\nD2,asthma\n")
    user("run notes.jsonl --terminology terms.csv --profile fast")
    assert user.sql("SELECT text, concept_id, method FROM mentions") == [("Podagra", "D1", "learnt")]
