"""A virtual environment for each peer, since their dependencies conflict with ours and each other's."""

import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).parent.parent / ".peers"


def peer_python(name: str, *requirements: str, base: str = sys.executable) -> Path:
    """The interpreter of the peer's environment, which is made on first use from the Python `base`."""
    folder = PEERS / name
    python = folder / "bin" / "python"
    installed = folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run([base, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(wanted)
    return python
