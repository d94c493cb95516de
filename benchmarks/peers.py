"""A virtual environment for each peer, since their dependencies conflict with ours and each other's."""

import subprocess
import venv
from pathlib import Path

PEERS = Path(__file__).parent.parent / ".peers"


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of the peer's environment, which is made on first use."""
    folder = PEERS / name
    python = folder / "bin" / "python"
    installed = folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(wanted)
    return python
