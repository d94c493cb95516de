"""The stages of the DAG: which are stale, why, and how much work each has ahead."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from medgloss.errors import MedglossError
from medgloss.storage.arrivals import Arrivals, must_read_whole
from medgloss.storage.jobs import scheduled_jobs
from medgloss.storage.manifest import Manifest, Shard
from medgloss.storage.plan import Recipe, lacks_index, stale_shards, tokens_key, what_changed
from medgloss.storage.receipts import Ingest, draft_receipt, standing_receipt
from medgloss.storage.sources import CorpusSource, LabelSource, Profile, Source, TerminologySource
from medgloss.storage.workspace import Workspace
from medgloss.wording import counted

Stage = Literal[
    "ingest", "index", "preprocess", "word2vec", "learn", "tagger", "senses", "linker", "distil", "annotate"
]

# Only `nightly --retrain` runs these.
TRAINING: tuple[Stage, ...] = ("preprocess", "word2vec", "learn", "tagger", "senses", "linker", "distil")

# What a forced stage forces in turn. Its other dependants follow if its result differs.
_FORCES: dict[Stage, Stage] = {"index": "annotate", "preprocess": "word2vec"}
_FORCED = "it is forced"
_NEW = "documents are new or changed"


@dataclass(frozen=True)
class Work:
    """A stage's state for one source, terminology, corpus or dataset. With no `why`, it is current."""

    stage: Stage
    name: str
    why: str | None = None
    ahead: str | None = None
    documents: int = 0


def with_dependants(forced: Collection[Stage]) -> set[Stage]:
    return {*forced, *(_FORCES[stage] for stage in forced if stage in _FORCES)}


def check_night(workspace: Workspace) -> None:
    if not workspace.settings.sources.corpus and not (workspace.exists() and workspace.manifest().corpora):
        raise MedglossError(
            f"There are no documents to annotate. List a source in {workspace.settings_file}, such as "
            '[sources.corpus.notes] with path = "/data/notes", or name another workspace with --workspace.'
        )


def survey(workspace: Workspace, manifest: Manifest, forced: Collection[Stage] = ()) -> list[Work]:
    """Every stage in order, as things stand. What an ingest will add is unknown until it has run."""
    settings, forced = workspace.settings, with_dependants(forced)
    works = [
        _ingest(workspace, manifest, *each, forced="ingest" in forced) for each in settings.sources.listed()
    ]
    for name, release in manifest.terminologies.items():
        why = _FORCED if "index" in forced else "it has no current index" * lacks_index(release, "index")
        works.append(Work("index", name, why, f"{release.n_names:,} names") if why else Work("index", name))
    for corpus in sorted(manifest.corpora):
        key = None if "preprocess" in forced else tokens_key(settings.preprocess)
        stale = stale_shards(manifest, [corpus], "tokens", key)
        whys = ["a setting changed" if "tokens" in shard.outputs else _NEW for shard in stale]
        works.append(_over_shards("preprocess", corpus, stale, whys if key else [_FORCED]))
    for job in scheduled_jobs(manifest, settings):
        why_stale = _FORCED if job.step in forced else job.why_stale(manifest, settings)
        ahead = "3 models" if job.step == "learn" else "1 model"
        works.append(Work(job.step, job.dataset or "all", why_stale, ahead if why_stale else None))
    profile = settings.nightly.profile
    return works + [
        annotation_work(workspace, manifest, corpus, profile, force="annotate" in forced)
        for corpus in sorted(manifest.corpora)
    ]


def night_ahead(workspace: Workspace, forced: Collection[Stage], *, retrain: bool) -> list[Work]:
    """The stale stages that `nightly` would run, and those that must wait to see what an ingest brings."""
    check_night(workspace)
    manifest = workspace.manifest() if workspace.exists() else Manifest()
    left_out = set() if retrain else set(TRAINING) - with_dependants(forced)
    ahead = [work for work in survey(workspace, manifest, forced) if work.why and work.stage not in left_out]
    if any(work.stage == "ingest" for work in ahead):
        ahead.append(Work("annotate", "all", "it follows the ingest", "what is new or changed"))
    return ahead


def annotation_work(
    workspace: Workspace, manifest: Manifest, corpus: str, profile: Profile, *, force: bool
) -> Work:
    recipe = Recipe.for_corpus(manifest, workspace.settings, profile, corpus)
    stale = stale_shards(manifest, [corpus], "annotations", None if force else recipe.key)
    work = _over_shards("annotate", corpus, stale, [_FORCED] if force else list(_reasons(recipe, stale)))
    if not (stale and recipe.spans_key):
        return work
    untagged = stale_shards(manifest, [corpus], "spans", None if force else recipe.spans_key)
    return replace(work, ahead=f"{work.ahead}, {sum(shard.n_texts for shard in untagged):,} of them to tag")


def _reasons(recipe: Recipe, stale: list[Shard]) -> Iterator[str]:
    keys = dict.fromkeys(
        shard.outputs["annotations"].key if "annotations" in shard.outputs else None for shard in stale
    )
    for key in keys:
        yield from (f"{what} changed" for what in what_changed(recipe.inputs, key)) if key else [_NEW]


def _over_shards(stage: Stage, corpus: str, stale: list[Shard], whys: list[str]) -> Work:
    if not stale:
        return Work(stage, corpus)
    count = sum(shard.n_texts for shard in stale)
    return Work(stage, corpus, "; ".join(dict.fromkeys(whys)), counted(count, "document"), count)


def _ingest(
    workspace: Workspace, manifest: Manifest, label: str, name: str, source: Source, *, forced: bool
) -> Work:
    work = Work("ingest", label)
    if source.fetch or (isinstance(source, CorpusSource) and source.query):
        return replace(work, why="only its server knows what is new")
    paths = source.paths(workspace.root)
    try:
        match source:
            case TerminologySource():
                ingest = Ingest("terminology", paths, None, replace(source.options, name=name))
            case LabelSource():
                ingest = Ingest("labels", paths, name, (source.options, source.seed))
            case CorpusSource():
                whole = must_read_whole(manifest, label, name, source)
                new = Arrivals.find(
                    workspace, source, manifest.sources.get(label), 0, whole=forced or whole
                ).new
                why = (
                    _FORCED if forced else "it is new, or its settings changed" if whole else "files changed"
                )
                ahead = f"{counted(len(new), 'file')}, {int(new['size'].sum()) / 1e6:,.1f} MB"
                return replace(work, why=why, ahead=ahead) if whole or len(new) else work
        is_current = label in manifest.sources and standing_receipt(manifest, draft_receipt(manifest, ingest))
    except (MedglossError, OSError) as error:
        return replace(work, why=str(error).rstrip("."))
    return replace(work, why=_FORCED if forced else None if is_current else "it is new or changed")
