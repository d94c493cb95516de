import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest


def test_the_cases_in_a_folder_pass(tmp_path):
    """MEDGLOSS_CASES names a folder with cases.jsonl and terminology.tsv. See docs/assertion.md."""
    if "MEDGLOSS_CASES" not in os.environ:
        pytest.skip("set MEDGLOSS_CASES to check a folder of cases")
    folder = Path(os.environ["MEDGLOSS_CASES"])
    command = ["run", folder / "cases.jsonl", "--terminology", folder / "terminology.tsv"]
    environment = os.environ | {"MEDGLOSS_WORKSPACE": str(tmp_path / "workspace")}
    subprocess.run([sys.executable, "-m", "medgloss", *command], env=environment, check=True)
    with duckdb.connect(tmp_path / "workspace" / "medgloss.duckdb", read_only=True) as database:
        mentions, abbreviations = (database.table(name).pl() for name in ("mentions", "abbreviations"))
    for case in map(json.loads, (folder / "cases.jsonl").read_text("utf-8").splitlines()):
        found = mentions.filter(doc_id=case["id"])
        for wanted in case["mentions"]:
            count = wanted.pop("count", None)
            matching = found.filter(**wanted).height
            assert matching == count if count else matching, (case["id"], wanted)
        assert not {*found["text"], *found["concept_id"]} & set(case["absent"]), case["id"]
        if "abbreviations" in case:
            pairs = abbreviations.filter(doc_id=case["id"]).select("short_form", "long_form").rows()
            assert sorted(pairs) == sorted(map(tuple, case["abbreviations"])), case["id"]
