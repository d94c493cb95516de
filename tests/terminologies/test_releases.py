import shutil

import pytest

from medgloss.errors import MedglossError


def test_sources_that_identify_themselves_stay_apart_and_others_take_the_folders_name(load_all, samples):
    releases = {release.name: release for release in load_all(samples)}
    assert {name: len(release.ids) for name, release in releases.items()} == {
        "umls": 4,
        "mesh": 4,
        "xo": 5,
        "samples": 13,
    }


def test_a_name_joins_files_into_one_release(load, write):
    first = write("a.csv", "concept_id,name,parents\n1,gout,2\n")
    second = write("b.csv", "concept_id,name,parents\n1,podagra,2\n2,arthritis,\n")
    release = load(first, second, name="../ours")
    assert (release.name, release.names_of("1"), len(release["relations"])) == (
        "../ours",
        ["gout", "podagra"],
        1,
    )


def test_long_names_that_start_alike_keep_their_own_tables(load_all, write):
    paths = [write(f"{'术语' * 30}{n}.csv", f"concept_id,name\n{n},gout\n") for n in "12"]
    assert [release.ids for release in load_all(*paths)] == [["1"], ["2"]]


def test_other_files_in_a_folder_are_reported_and_not_read(load, samples, write, tmp_path):
    write("ours/README.txt", "1. Edit\n2. Save\n")
    write("ours/sums.txt", "a1b2c3d4e5f60718293a4b5c6d7e8f90  terms.csv\n")
    write("ours/logo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    shutil.copy(samples / "terms.csv", tmp_path / "ours")
    release = load(tmp_path / "ours")
    assert len(release.ids) == 4
    assert [row[0] for row in release.rejects] == ["ours/logo.png", "ours/README.txt", "ours/sums.txt"]


def test_an_empty_folder_and_a_missing_file_are_errors(load, tmp_path):
    with pytest.raises(MedglossError, match="holds no files"):
        load(tmp_path)
    with pytest.raises(MedglossError, match="does not exist"):
        load(tmp_path / "absent.obo")
