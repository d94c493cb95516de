"""The sources that can be fetched."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from medgloss.errors import MedglossError
from medgloss.fetch.client import Client
from medgloss.fetch.folder import Folder
from medgloss.fetch.options import KINDS, FetchOptions
from medgloss.fetch.pubmed import fetch_pubmed
from medgloss.fetch.terminologies import fetch_mesh, fetch_mondo
from medgloss.fetch.trials import fetch_trials

_SOURCES: dict[str, tuple[str, Callable[[Client, str, Folder, FetchOptions], None]]] = {
    "mesh": ("https://nlmpubs.nlm.nih.gov/projects/mesh/MESH_FILES/xmlmesh", fetch_mesh),
    "mondo": ("https://purl.obolibrary.org/obo", fetch_mondo),
    "pubmed": ("https://ftp.ncbi.nlm.nih.gov/pubmed", fetch_pubmed),
    "trials": ("https://clinicaltrials.gov/api/v2", fetch_trials),
}


@dataclass(frozen=True)
class Fetched:
    """What to give to `ingest <kind>`, with counts of new files, of current ones, and of new bytes."""

    folder: Path
    kind: str
    n_new: int
    n_kept: int
    n_bytes: int


def fetch(source: str, options: FetchOptions, out: Path) -> Fetched:
    """Bring the source's folder under `out` up to date. After a failure, the same call carries on."""
    options.check_for(source)
    home, run = _SOURCES[source]
    folder = Folder(options.folder(source, out), options.folder(source, out / ".medgloss-fetch"))
    try:
        folder.aside.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.aside / "lock", timeout=0):
            run(Client(options.retries), (options.url or home).rstrip("/"), folder, options)
    except Timeout:
        raise MedglossError(f"{folder.path}: another fetch is writing there. Wait for it to end.") from None
    except OSError as error:
        raise MedglossError(
            f"{error.filename or out}: cannot be written: {error.strerror}. Mend that, or change --out."
        ) from None
    return Fetched(folder.path, KINDS[source], folder.n_new, folder.n_kept, folder.n_bytes)
