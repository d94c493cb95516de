import shutil

import pytest

from medgloss.errors import MedglossError
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import read_documents

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        for name, content in files.items():
            path = tmp_path / "ward" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path / "ward"

    return folder


def test_a_text_file_is_a_document_named_by_its_path(read, folder):
    result = read(
        folder({"a/1.txt": b" Fever.\r\nCough.\r", "b/1.txt": "Café".encode("utf-16"), "c": b"Rash"})
    )
    assert result.corpora == {"ward"}
    assert result.rows("doc_id", "text") == [("a/1", " Fever.\r\nCough.\r"), ("b/1", "Café"), ("c", "Rash")]


@pytest.mark.parametrize(
    "note",
    [
        "<name> has a cough",
        "[**Hospital**] fever",
        "Note\nBP, pulse, weight",
        "Test\tResult\nNa\t140\n",
        "{a} b",
        pytest.param("See" + "\n" * 5000 + "PMID-123", id="blank lines"),
    ],
)
def test_a_note_that_resembles_another_format_is_still_a_note(read, folder, note):
    assert read(folder({"n.txt": note.encode()}) / "n.txt").rows("doc_id", "text") == [("n", note)]


def test_files_that_might_be_documents_are_never_passed_over_silently(read, folder):
    reported = {
        ".draft.txt": b"a",
        "README.md": b"a",
        "empty.txt": b"",
        "letter.pdf": b"%PDF-",
        "z.png": PICTURE,
    }
    litter = {".DS_Store": PICTURE, "._1.txt": PICTURE, ".git/HEAD": b"a", "1.ann": b"T1", "1.txt.md5": b"0"}
    workspace = {"out/medgloss.toml": b"", "out/log.txt": b"a"}
    result = read(folder({"1.txt": b"Fever.", **reported, **litter, **workspace}))
    assert result.rows("doc_id") == [("1",)]
    assert sorted(file for file, _, _ in result.rejects) == [f"ward/{name}" for name in reported]


@pytest.mark.parametrize(
    ("name", "content"),
    [("2.txt", PICTURE), ("2.xml", b"<html>Not found</html>"), ("2.xml", b""), ("2.xml.gz", b"Not found")],
)
def test_a_file_that_is_not_what_its_name_promises_is_an_error(read, folder, name, content):
    with pytest.raises(MedglossError, match=f"^ward/{name}: "):
        read(folder({"1.txt": b"Fever.", name: content}))


def test_a_folder_with_no_documents_is_an_error(read, folder):
    with pytest.raises(MedglossError, match=r"holds no documents \(ward/a\.png"):
        read(folder({"a.png": PICTURE}))


def test_format_overrides_recognition(read, folder):
    path = folder({"a.log": b"id,text\n1,Fever.\n", "b.png": PICTURE})
    assert read(path, format="text").rows("doc_id") == [("a.log",)]
    assert read(path, format="csv").rows("doc_id") == [("1",)]


def test_small_files_share_a_batch(folder, tmp_path):
    path = folder({f"{n}.{suffix}": b"Fever." for n in range(30) for suffix in ("txt", "ann")})
    assert [b.documents.height for b in read_documents(path, DocumentOptions(), tmp_path / "scratch")] == [30]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_gives_what_its_folder_gives(samples, tmp_path, kind):
    def batches(path):
        found = read_documents(path, DocumentOptions(), tmp_path / "scratch")
        return [(batch.corpus, batch.documents.drop("_file").rows()) for batch in found]

    shutil.make_archive(tmp_path / "samples", kind, samples)
    assert batches(next(tmp_path.glob("samples.*"))) == batches(samples)


@pytest.mark.parametrize("note", ["BMI is 31.", "MZ twins.", "PAR1 antagonist.", "Café", "肺炎", "5 µg"])
def test_a_short_note_is_text_whatever_it_starts_with(read, folder, note):
    assert read(folder({"n.txt": note.encode()})).rows("text") == [(note,)]
