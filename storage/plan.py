"""What is stale, from the manifest and the settings alone."""

from collections.abc import Callable, Collection, Mapping

from pydantic import BaseModel

from medgloss.annotation.options import MENTIONS_VERSION, RULES_VERSION, AnnotationOptions
from medgloss.assertion.options import AssertionOptions
from medgloss.preprocess.options import PreprocessOptions
from medgloss.storage.manifest import Input, Manifest, Model, Release, Shard, Step, digest
from medgloss.storage.models import models_for_corpus
from medgloss.storage.settings import Settings
from medgloss.storage.sources import Profile

INDEX_KEY = digest(RULES_VERSION)


class Recipe(BaseModel):
    """Everything that decides a text's mentions. Models are by language."""

    terminologies: list[Release]
    taggers: dict[str, Model]
    senses: dict[str, Model]
    senses_use_transformer: bool
    linkers: dict[str, Model]
    options: AnnotationOptions
    assertion: AssertionOptions
    corrections: list[tuple[str, str | None]]
    label_types: dict[str, list[str]]
    precision: str

    @classmethod
    def of(
        cls,
        manifest: Manifest,
        settings: Settings,
        profile: Profile,
        models_for: Callable[[Step], dict[str, Model]],
    ) -> "Recipe":
        is_fast = profile == "fast"
        taggers, senses = {} if is_fast else models_for("tagger"), models_for("senses")
        return cls(
            terminologies=[release for _, release in sorted(manifest.terminologies.items())],
            taggers=taggers,
            senses=senses,
            senses_use_transformer=not is_fast and any(model.uses_transformer for model in senses.values()),
            linkers={
                key: each
                for key, each in models_for("linker").items()
                if not (is_fast and each.uses_transformer)
            },
            options=settings.annotate,
            assertion=settings.assertion,
            corrections=settings.corrections,
            label_types=settings.label_types if taggers else {},
            precision=settings.precision,
        )

    @classmethod
    def for_corpus(cls, manifest: Manifest, settings: Settings, profile: Profile, corpus: str) -> "Recipe":
        return cls.of(
            manifest, settings, profile, lambda step: models_for_corpus(manifest, settings, step, corpus)
        )

    @property
    def models(self) -> list[Model]:
        used = (*self.taggers.values(), *self.senses.values(), *self.linkers.values())
        return list({model.model_id: model for model in used}.values())

    @property
    def uses_transformer(self) -> bool:
        return self.senses_use_transformer or any(
            model.uses_transformer for model in (*self.taggers.values(), *self.linkers.values())
        )

    @property
    def links_loosely(self) -> bool:
        """Whether more than the terminologies' exact names is looked up, which takes more indexes."""
        return bool(self.taggers or self.linkers)

    @property
    def spans_key(self) -> str | None:
        """The key of the taggers' spans, which no terminology changes."""
        return digest(RULES_VERSION, _folders(self.taggers), self.precision) if self.taggers else None

    @property
    def inputs(self) -> dict[str, object]:
        """What the key is made of, under the words that say that it has changed."""
        return {
            "medgloss's rules": (RULES_VERSION, MENTIONS_VERSION),
            "a terminology": [(release.name, release.digest) for release in self.terminologies],
            "the tagger": self.spans_key,
            "the sense model": (_folders(self.senses), self.senses_use_transformer),
            "the linker": _folders(self.linkers),
            "a correction": self.corrections,
            "a setting": (self.options, self.assertion, self.label_types),
        }

    @property
    def key(self) -> str:
        return key_of(self.inputs)

    def traced(self, corpus: str) -> list[Input]:
        return [
            Input(corpus=corpus, kind="terminology", name=each.name, version=each.version, digest=each.digest)
            for each in self.terminologies
        ] + [Input(corpus=corpus, kind=model.step, name=model.model_id) for model in self.models]


def key_of(inputs: Mapping[str, object]) -> str:
    """A key with a part for each input, so that `what_changed` can tell them apart."""
    return "-".join(digest(value)[:12] for value in inputs.values())


def what_changed(inputs: Mapping[str, object], key: str | None) -> list[str]:
    now, then = key_of(inputs).split("-"), (key or "").split("-")
    if len(now) != len(then):
        return ["medgloss's rules"]
    return [name for name, new, old in zip(inputs, now, then, strict=True) if new != old]


def tokens_key(options: PreprocessOptions) -> str:
    return digest(RULES_VERSION, options)


def count_documents(manifest: Manifest, corpus: str) -> int:
    return sum(shard.n_documents for shard in manifest.shards if shard.corpus == corpus)


def stale_shards(manifest: Manifest, corpora: Collection[str], stage: str, key: str | None) -> list[Shard]:
    """The shards whose output of the stage was not made under this key. With no key, that is all of them."""
    return [
        shard
        for shard in manifest.shards
        if shard.corpus in corpora and shard.n_texts
        if stage not in shard.outputs or shard.outputs[stage].key != key
    ]


def unannotated(manifest: Manifest, settings: Settings, profile: Profile, corpus: str) -> list[Shard]:
    return stale_shards(
        manifest, [corpus], "annotations", Recipe.for_corpus(manifest, settings, profile, corpus).key
    )


def lacks_index(release: Release, name: str) -> bool:
    return name not in release.outputs or release.outputs[name].key != INDEX_KEY


def _folders(models: dict[str, Model]) -> dict[str, str]:
    return {language: model.folder for language, model in models.items()}
