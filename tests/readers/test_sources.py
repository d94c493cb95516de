import bz2
import gzip
import io
import lzma
import tarfile

import pytest

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.sources import default_name, find_sources
from tests.archives import zipped


def tarred(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


@pytest.fixture
def sources(tmp_path):
    def sources(content, name="given"):
        (tmp_path / name).write_bytes(content)
        return list(find_sources(tmp_path / name, tmp_path / "scratch"))

    return sources


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(sources, suffix, module):
    (source,) = sources(module.compress(b"one\r\n") + module.compress(b"two"), f"a.txt.{suffix}")
    assert (str(source.relative), list(source.lines())) == ("a.txt", ["one\r\n", "two"])


def test_nested_archives_in_natural_order(sources):
    inner = gzip.compress(tarred({"n10": b"ten", "n2.gz": gzip.compress(b"two")}))
    found = sources(zipped({"b.tgz": inner, "a": b"first", "__MACOSX/a": b"litter"}))
    assert [(source.name, source.text()) for source in found] == [
        ("given/a", "first"),
        ("given/b.tgz/n2.gz", "two"),
        ("given/b.tgz/n10", "ten"),
    ]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_member_paths_never_escape(sources, tmp_path, pack):
    found = sources(pack({"../out.txt": b"a", f"{tmp_path}/absolute.txt": b"b", "..\\back.txt": b"c"}))
    assert [source.local().parent for source in found] == [tmp_path / "scratch"] * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["given", "scratch"]
    assert not any(source.relative.is_absolute() or ".." in source.relative.parts for source in found)


def test_a_link_in_a_tar_is_not_followed(sources, tmp_path):
    (tmp_path / "outside").write_text("private")
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE):
            link = tarfile.TarInfo("note.txt")
            link.type, link.linkname = kind, str(tmp_path / "outside")
            archive.addfile(link)
    assert sources(out.getvalue()) == []


@pytest.mark.parametrize("length", [700, 1024, 1300, 1600])
def test_a_cut_off_tar_is_an_error(sources, length):
    with pytest.raises(MedglossError, match="damaged or cut off"):
        sources(tarred({"a": b"x" * 400, "b": b"y" * 400})[:length])


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a": content})])
def test_unpacking_stops_at_the_limit(sources, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED_BYTES_ALWAYS_ALLOWED", 1000)
    with pytest.raises(MedglossError, match="unpacks to more than"):
        sources(pack(b"a" * 2_000_000))[0].text()


def test_nesting_stops_at_the_limit(sources):
    content = b"a"
    for _ in range(limits.MAX_ARCHIVE_DEPTH + 1):
        content = zipped({"inner": content})
    with pytest.raises(MedglossError, match="nested more than 4 deep"):
        sources(content)


def test_a_loop_of_links_is_read_once(tmp_path):
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [str(source.relative) for source in find_sources(tmp_path, tmp_path / "scratch")] == ["a.txt"]


def test_a_missing_path(tmp_path):
    with pytest.raises(MedglossError, match="nothing: does not exist"):
        list(find_sources(tmp_path / "nothing", tmp_path))


@pytest.mark.parametrize(
    ("name", "expected"), [("notes.csv.gz", "notes"), ("notes.tar.gz", "notes"), ("ward.2024", "ward.2024")]
)
def test_default_name(tmp_path, name, expected):
    assert default_name(tmp_path / name) == expected
