"""Build and install gensim, which has no wheel for Python 3.14: `python -m medgloss.word2vec.install`.

The C files of its source release are too old to compile, and it lacks a file needed to generate them again.
Its wheel for Python 3.13 carries newer ones, which are put in their place. Nothing else is changed.
"""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

_VERSION = "4.4.0"


def install_gensim(folder: Path) -> None:
    download = ("download", "--no-deps", "--dest", folder, f"gensim=={_VERSION}")
    _pip(*download, "--no-binary", "gensim")
    _pip(*download, "--only-binary", "gensim", "--python-version", "3.13")
    [release], [wheel] = folder.glob("*.tar.gz"), folder.glob("*.whl")
    shutil.unpack_archive(release, folder)
    source = folder / f"gensim-{_VERSION}"
    with zipfile.ZipFile(wheel) as built:
        built.extractall(source, [name for name in built.namelist() if name.endswith((".c", ".cpp"))])
    _pip("install", source)


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        install_gensim(Path(scratch))
