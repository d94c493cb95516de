"""A model as one zip file, to carry to another workspace or host."""

import io
import json
import shutil
import stat
import zipfile
from pathlib import Path, PurePosixPath

import polars as pl
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from medgloss.errors import MedglossError
from medgloss.readers.streams import Allowance, reading
from medgloss.spreadsheets import replacing
from medgloss.storage import tables
from medgloss.storage.manifest import Model
from medgloss.storage.model_files import MAIN_FILE, content_of, contents, without_wordings
from medgloss.storage.workspace import Workspace
from medgloss.text.language import LANGUAGES

FORMAT = 1
MAX_FILES = 1_000
MAX_BYTES = 20 << 30
# A JSON file is parsed whole. The largest tokenizers have 40 MB.
MAX_JSON_BYTES = 200 << 20

_DESCRIPTION = "medgloss-model.json"
_PICKLES = {".bin", ".ckpt", ".joblib", ".npy", ".npz", ".pickle", ".pkl", ".pt", ".pth"}
# The rest of a model's record speaks of its own workspace.
_TRAVELS = {
    "step",
    "language",
    "method",
    "options",
    "dev_set",
    "dev_score",
    "curve",
    "uses_transformer",
    "supplements",
}
# With these, transformers would read or fetch files other than the model's own.
_REDIRECTS = {
    "transformers_weights",
    "attn_implementation",
    "_attn_implementation_internal",
    "fast_tokenizer_files",
}
_BUILT_IN = (None, "eager", "sdpa")


class _Versioned(BaseModel):
    format: int


class _Description(_Versioned):
    model: Model
    files: list[str]


def export_model(workspace: Workspace, model: Model, out: Path, *, with_words: bool) -> bool:
    """Write the bundle, and say whether wordings were left out of it."""
    folder = workspace.data / model.folder
    files = {name: held for name, held in contents(model.step, folder).items() if held != "unused"}
    if unknown := [name for name, held in files.items() if held is None]:
        raise MedglossError(f"{folder / unknown[0]} is no part of a {model.step} model. Move it elsewhere.")
    if (words := [name for name, held in files.items() if held == "words"]) and not with_words:
        raise MedglossError(
            f"{model.model_id} cannot run without the words that it learnt from your texts "
            f"({', '.join(words)}), and those can be patients' names. If the file may hold them, add "
            "--with-words."
        )
    if out.is_dir() or not out.parent.is_dir():
        raise MedglossError(f"Cannot write {out}. Name a file in a folder that exists.")
    blanked = [name for name, held in files.items() if held == "examples" and not with_words]
    record = Model(folder="", **model.model_dump(include=_TRAVELS))
    with replacing(out) as new, zipfile.ZipFile(new, "w", strict_timestamps=False) as archive:
        new.chmod(0o600)
        archive.writestr(
            _DESCRIPTION, _Description(format=FORMAT, model=record, files=list(files)).model_dump_json()
        )
        for name in files:
            if name in blanked:
                without_wordings(folder / name).write_parquet(table := io.BytesIO())
                archive.writestr(name, table.getvalue())
            else:
                archive.write(folder / name, name)
    return bool(blanked)


def read_bundle(path: Path) -> Model:
    """The record of a bundle's model, once its list of files has been checked. Nothing is unpacked."""
    with reading(str(path)), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        _check_members(path, members)
        names = [member.filename for member in members if not member.is_dir()]
        if _DESCRIPTION not in names:
            raise _refusal(path, f"it has no {_DESCRIPTION}")
        with archive.open(_DESCRIPTION) as file:
            description = _described(path, file.read(MAX_JSON_BYTES))
    model = description.model
    if sorted(names) != sorted({_DESCRIPTION, MAIN_FILE[model.step], *description.files}):
        raise _refusal(path, f"its files are not those that {_DESCRIPTION} lists")
    for name in description.files:
        if content_of(model.step, name) in (None, "unused"):
            raise _refusal(path, f"{name!r} is no part of a {model.step} model")
    return Model(folder="", imported_from=path.name, **model.model_dump(include=_TRAVELS))


def unpack_bundle(workspace: Workspace, path: Path) -> Model:
    """Unpack a model into a new folder of the store, and check each file."""
    model, folder = read_bundle(path), workspace.new_folder("model")
    with reading(str(path)), zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if each.filename != _DESCRIPTION and not each.is_dir()]
        if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
            raise MedglossError(f"The disk of {workspace.root} has no room for {path}. Free some space.")
        files = [Path(archive.extract(member, folder)) for member in members]
    for file in files:
        try:
            _check_file(file)
        except (ValueError, RecursionError, SafetensorError, pl.exceptions.PolarsError) as error:
            raise _refusal(path, f"{file.relative_to(folder)} is damaged or unsafe ({error})") from None
    return model.model_copy(update={"folder": folder.name})


def _check_members(path: Path, members: list[zipfile.ZipInfo]) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > MAX_FILES or size > min(MAX_BYTES, Allowance(str(path)).limit):
        raise _refusal(path, f"it is too large, at {len(members):,} files and {size:,} bytes unpacked")
    for member in members:
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
            raise _refusal(path, f"{member.filename!r} leads out of the model's folder")
        # zipfile unpacks the other methods with no bound on memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refusal(path, f"{member.filename!r} is compressed by a method other than deflate")
        if name.suffix.lower() in _PICKLES:
            raise _refusal(path, f"{member.filename!r} may be a pickle, which can run code")
        if name.suffix == ".json" and member.file_size > MAX_JSON_BYTES:
            raise _refusal(path, f"{member.filename!r} is too large, at {member.file_size:,} bytes")


def _described(path: Path, written: bytes) -> _Description:
    try:
        if _Versioned.model_validate_json(written).format > FORMAT:
            raise MedglossError(f"{path} comes from a newer medgloss. Upgrade medgloss.")
        description = _Description.model_validate_json(written)
    except ValidationError:
        raise _refusal(path, f"its {_DESCRIPTION} is damaged") from None
    if description.model.language not in (*LANGUAGES, "all"):
        raise _refusal(path, f"medgloss has no language {description.model.language!r}")
    return description


def _check_file(file: Path) -> None:
    """A file must be what its name says, and point to no other but its neighbours."""
    if file.suffix == ".safetensors":
        with safe_open(file, "numpy"):
            return
    if file.suffix == ".parquet":
        tables.scan(file).collect_schema()
    elif file.suffix == ".json":
        settings = json.loads(file.read_bytes())
        if not isinstance(settings, dict):
            raise ValueError("it is no JSON object")
        redirects = sorted(key for key in _REDIRECTS if settings.get(key) not in _BUILT_IN)
        if redirects and file.name.endswith("config.json"):
            raise ValueError(f"it sets {redirects[0]}")
        if file.name.endswith(".index.json"):
            shards, own = (
                settings.get("weight_map"),
                [each.name for each in file.parent.glob("*.safetensors")],
            )
            if not isinstance(shards, dict) or any(shard not in own for shard in shards.values()):
                raise ValueError("it names weights outside its folder")


def _refusal(path: Path, why: str) -> MedglossError:
    return MedglossError(f"{path} is refused: {why}. Make it again with `medgloss models export`.")
