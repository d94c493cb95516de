"""Reading PubMed XML beside pubmed_parser, on a gzipped file the size of one of the baseline's."""

import gzip
import json
import re
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

from benchmarks.peers import peer_python
from benchmarks.report import Row

N_RECORDS = 30_000
WORK = "Read PubMed XML"

# Each system runs in a process of its own, which reports CPU time from after its imports, and peak memory.
_MEASURED = """
import json, re, sys, time
from pathlib import Path
{imports}
path = Path(sys.argv[1])
start = time.process_time()
count = {count}
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
print(json.dumps([count, seconds, peak]))
"""
_MEDGLOSS = _MEASURED.format(
    imports="from medgloss.readers.documents.read import DocumentOptions, read_documents",
    count="sum(batch.documents.height for batch in read_documents(path, DocumentOptions(), path.parent))",
)
_PEER = _MEASURED.format(
    imports="import pubmed_parser", count="sum(1 for _ in pubmed_parser.parse_medline_xml(str(path)))"
)


def write_baseline(data: Path, path: Path, n_records: int) -> Path:
    """The sample baseline and update files' articles over and over, each under a PMID of its own."""
    samples = sorted((data / "documents" / "pubmed").glob("pubmed*.xml.gz"))
    content = b"".join(gzip.decompress(sample.read_bytes()) for sample in samples)
    articles = re.findall(rb"<PubmedArticle>.*?</PubmedArticle>", content, re.DOTALL)
    with gzip.open(path, "wb", compresslevel=4) as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<PubmedArticleSet>\n')
        for pmid, article in enumerate(islice(cycle(articles), n_records), 1):
            file.write(re.sub(rb"\d+</PMID>", b"%d</PMID>" % pmid, article, count=1) + b"\n")
        file.write(b"</PubmedArticleSet>\n")
    return path


def measure(python: Path | str, script: str, path: Path, n_records: int) -> tuple[float, float]:
    """Records a CPU second, and peak memory in MB."""
    output = subprocess.run([python, "-c", script, path], check=True, capture_output=True).stdout
    count, seconds, peak = json.loads(output)
    if count != n_records:
        raise RuntimeError(f"{python} read {count} of {n_records} records")
    return count / seconds, peak


def run(data: Path, scratch: Path) -> list[Row]:
    whole = write_baseline(data, scratch / "whole.xml.gz", N_RECORDS)
    third = write_baseline(data, scratch / "third.xml.gz", N_RECORDS // 3)
    speed, peak = measure(sys.executable, _MEDGLOSS, whole, N_RECORDS)
    _, small_peak = measure(sys.executable, _MEDGLOSS, third, N_RECORDS // 3)
    peer_speed, peer_peak = measure(
        peer_python("pubmed_parser", "pubmed_parser==0.5.1"), _PEER, whole, N_RECORDS
    )
    memory = f"peak {peak:.0f} MB on {N_RECORDS:,} records, and {small_peak:.0f} MB on a third of them"
    return [
        Row(WORK, "medgloss", speed, "records/CPU s", note=memory),
        Row(
            WORK,
            "pubmed_parser 0.5.1",
            peer_speed,
            "records/CPU s",
            speed / peer_speed,
            f"peak {peer_peak:.0f} MB",
        ),
    ]
