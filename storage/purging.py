"""Purging: finding every version and copy of some documents, and barring them from later ingests."""

import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.folders import OWN_NAMES
from medgloss.storage import tables
from medgloss.storage.copies import find_copies, plain_words
from medgloss.storage.deletion import Deleted, Selection, current_rows, find_current, matching, requests_of
from medgloss.storage.files import sync
from medgloss.storage.manifest import Manifest
from medgloss.storage.packs import IDENTITIES, read_identities
from medgloss.storage.purged import Bar, Purged
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer, finish_purge

_ID = ["corpus", "doc_id"]
_REQUEST = pl.col("request")


def purge(writer: Writer, selection: Selection, model_ids: Sequence[str] = ()) -> Deleted:
    """Remove documents and models from every file, and keep the documents out from now on."""
    workspace, manifest = writer.workspace, writer.manifest
    purged = Purged.read(workspace)
    requests = requests_of(selection, purged)
    find_current(workspace, manifest, requests, selection)
    places = [workspace, *workspace.inner_snapshots()]
    versions = _versions(places, manifest, requests, selection)
    known = {*versions["request"], *(mark for bar in purged.bars for mark in (bar.request, bar.mark))}
    strangers = requests.filter(~_REQUEST.is_in(known))
    copies = _labelled_copies(places, versions, strangers if selection.corpus is None else strangers.clear())
    purged.bars |= set(_bars(purged, requests, strangers, versions, copies, selection.corpus))
    manifests = [place.manifest() for place in places]
    folders = {id_: model.folder for each in manifests for id_, model in each.models.items()}
    for model_id in set(model_ids) - folders.keys():
        raise MedglossError.unknown("model", model_id, folders)
    purged.model_folders |= {folders[model_id] for model_id in model_ids}
    for request in {*versions["request"], *copies["request"]}:
        holders = set(copies.filter(request=request)["dataset"])
        learners = _learners(manifests, holders, of_corpus=request in versions["request"])
        purged.learners.setdefault(request, {}).update(learners)

    before = _counts(manifest)
    # From here on, whatever next opens the workspace finishes the purge if this run cannot.
    workspace.purging_file.touch(0o600)
    sync(workspace.store)
    purged.write(workspace)
    finish_purge(writer)

    counts, datasets = (
        {name: count - now.get(name, 0) for name, count in then.items() if count > now.get(name, 0)}
        for then, now in zip(before, _counts(manifest), strict=True)
    )
    writer.run.documents_deleted += sum(counts.values())
    models = {
        model_id: why
        for request in requests["request"]
        for model_id, why in purged.learners.get(request, {}).items()
        if model_id in folders.keys() - model_ids
    }
    n_unknown = len(strangers.join(copies, on="request", how="anti"))
    return Deleted(counts, n_unknown, datasets, models, _unreached(workspace))


def lift(writer: Writer, selection: Selection) -> int:
    """Let purged ids be ingested again, and say how many of them had been purged."""
    purged = Purged.read(writer.workspace)
    lifted = {bar.request for bar in purged.bars} & set(requests_of(selection, purged)["request"])
    if not lifted:
        raise MedglossError(
            "None of these ids was purged. Give them as the purge did, as patients or documents."
        )
    # Otherwise a file that has not changed would not be read again.
    writer.manifest.corpora = {corpus: secrets.token_hex(8) for corpus in writer.manifest.corpora}
    for receipt in writer.manifest.receipts:
        if receipt.kind == "labels":
            receipt.options = ""
    writer.commit()
    purged.bars = {bar for bar in purged.bars if bar.request not in lifted}
    purged.write(writer.workspace)
    return len(lifted)


def _versions(
    places: Sequence[Workspace], manifest: Manifest, requests: pl.DataFrame, selection: Selection
) -> pl.DataFrame:
    """Every version on disk of the documents that are asked for, retired ones too, with its text."""
    folders = {folder.name: place for place in places for folder in place.data.glob("documents-*")}
    nothing = pl.DataFrame(schema=IDENTITIES)
    matches = (
        matching(read_identities(place, folder), requests, selection.corpus)
        for folder, place in folders.items()
    )
    asked = pl.concat([matching(nothing, requests, None), *matches]).select(*_ID, "request").unique()
    # A document that was filed under the wrong patient, and has been corrected, is not that patient's.
    owners = pl.concat(rows.join(asked, on=_ID) for rows in current_rows(places[0], manifest))
    patients = requests.drop_nulls("patient_id").select("request", asked_for="patient_id")
    others = owners.join(patients, on="request").filter(pl.col("patient_id") != pl.col("asked_for"))
    asked = asked.join(others, on=[*_ID, "request"], how="anti")
    versions = [nothing.join(asked, on=_ID).with_columns(text=pl.lit(None, pl.String))]
    for folder, place in folders.items() if len(asked) else ():
        if len(rows := read_identities(place, folder).join(asked, on=_ID)):
            texts = tables.scan(place.table(folder, "documents")).select("doc_key", "text").collect()
            versions.append(rows.join(texts, on="doc_key"))
    return pl.concat(versions).unique([*_ID, "request", "content"])


def _labelled_copies(
    places: Sequence[Workspace], versions: pl.DataFrame, strangers: pl.DataFrame
) -> pl.DataFrame:
    """The labelled texts that come from the documents, or have an id that no corpus knows."""
    found = [pl.DataFrame(schema=dict.fromkeys(("request", "text", "dataset"), pl.String))]
    names = {each.folder: name for place in places for name, each in place.manifest().datasets.items()}
    folders = {folder.name: place for place in places for folder in place.data.glob("dataset-*")}
    for folder, place in folders.items():
        texts = tables.scan(place.table(folder, "texts")).select("doc_id", "source_id", "text").collect()
        by_id = (texts.join(strangers, left_on=id_, right_on="doc_id") for id_ in ("doc_id", "source_id"))
        for copies in (find_copies(texts, versions), *by_id):
            found.append(copies.select("request", "text", dataset=pl.lit(names.get(folder, ""))))
    return pl.concat(found)


def _bars(
    purged: Purged,
    requests: pl.DataFrame,
    strangers: pl.DataFrame,
    versions: pl.DataFrame,
    copies: pl.DataFrame,
    corpus: str | None,
) -> Iterator[Bar]:
    for request in (*requests.drop_nulls("patient_id")["request"], *strangers["request"]):
        yield Bar(request=request, mark=request, corpus=corpus)
    # A document that went with its patient is now asked for by name, and stays out if only that is lifted.
    asked = set(requests["request"])
    yield from (bar.model_copy(update={"request": bar.mark}) for bar in purged.bars if bar.mark in asked)
    marked = versions.with_columns(purged.marks("document", versions["doc_id"]))
    for request, mark, own, content in marked.select("request", "mark", "corpus", "content").rows():
        yield Bar(request=request, mark=mark, corpus=own)
        # Tomorrow's export may have another file name, and so fill another corpus.
        yield Bar(request=request, mark=mark, content=content)
    for texts in (versions, copies):
        for request, mark in zip(
            texts["request"], purged.marks("text", plain_words(texts["text"])), strict=True
        ):
            yield Bar(request=request, mark=mark)


def _learners(
    manifests: Sequence[Manifest], datasets: set[str], *, of_corpus: bool
) -> Iterator[tuple[str, str]]:
    """The models that may have learnt a text that was in some labelled sets, and perhaps in a corpus."""
    for manifest in manifests:
        for model_id, model in manifest.models.items():
            if model.imported_from:
                continue
            if model.dataset in datasets:
                yield model_id, f"trained on the labelled set {model.dataset}, which held it"
            elif model.dataset and model.dataset not in manifest.datasets:
                yield (
                    model_id,
                    f"trained on the labelled set {model.dataset}, which can no longer be searched",
                )
            elif of_corpus and (model.made_by or not model.dataset) and model.step != "linker":
                yield model_id, "trained on the documents"
            elif of_corpus and model.options.get("encoder") == "word2vec":
                yield model_id, "built on word vectors that were trained on the documents"


def _counts(manifest: Manifest) -> tuple[dict[str, int], dict[str, int]]:
    documents = dict.fromkeys(manifest.corpora, 0)
    for shard in manifest.shards:
        documents[shard.corpus] += shard.n_documents
    return documents, {name: sum(each.n_texts.values()) for name, each in manifest.datasets.items()}


def _unreached(workspace: Workspace) -> list[Path]:
    """Snapshots kept elsewhere, and the files that others put in the workspace's folder."""
    others = sorted(path for path in workspace.root.iterdir() if path.name not in OWN_NAMES)
    return [*workspace.outer_snapshots().values(), *others]
