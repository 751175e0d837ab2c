import shutil

import pytest

from eegauthd.errors import UserError
from eegauthd.recordings.manifest import append_row, load_manifest
from tests.support.files import lines, noise, write_edf

CLEAN = "path,person,session,device,task,language\na.edf,ada,1,muse,rest,native\nb.edf,bo,2,muse,rest,\n"


@pytest.fixture
def load(tmp_path):
    for seed, name in enumerate("abc"):
        write_edf(tmp_path / f"{name}.edf", noise(500, 2, seed), ["T7", "Cz"], 250)

    def load(text, **options):
        (tmp_path / "m.csv").write_bytes(text.encode())
        return load_manifest(tmp_path / "m.csv", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";") + ";;;\n",
        "Our people\n\n" + CLEAN.replace(",", "\t").replace("path", "Path "),
        CLEAN.replace(",", ", ").replace("2, muse, rest", '2, Muse, "REST"'),
    ],
)
def test_a_manifest_as_spreadsheets_save_it(load, text):
    assert [(e.listed, e.person, e.session, e.device, e.task, e.labels) for e in load(text)] == [
        ("a.edf", "ada", "1", "muse", "rest", {"language": "native"}),
        ("b.edf", "bo", "2", "muse", "rest", {}),
    ]


def test_path_and_person_are_enough_and_sites_may_be_spelt_otherwise(load, tmp_path):
    write_edf(tmp_path / "sub" / "d.edf", noise(500, 2, 9), ["EEG CZ", "T3"], 250)
    entries = load("person,path\nada,a.edf\nbo,sub\\d.edf\n", min_people=2)
    assert [(entry.session, entry.open().samples) for entry in entries] == [("1", 500)] * 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.edf,cy", r"row 2 \(gone.edf\).*no such file"),
        ("slow.edf,cy", r"row 2 \(slow.edf\) is at 125 Hz, but row 3 \(a.edf\) is at 250 Hz"),
        ("other.edf,cy", r"row 2 \(other.edf\) has the channels CZ O1, but row 3"),
        ("./a.edf,cy", r"row 3 \(a.edf\) is the same recording as row 2"),
        ("copy.edf,cy", r"row 3 \(a.edf\) is the same recording as row 2 \(copy.edf\)"),
        ("cut.edf,ada", r"same recording as row 2 \(cut.edf\)"),
        ("c.edf,Ada", "row 3 .* ada, whom row 2 .* spells Ada"),
        ("c.edf,ada", r"at least 3 people.*row 4 .*ada, bo"),
        ("c.edf,", "row 2 has no person"),
        ("c.edf,Lovelace, Ada", "row 2 has more cells"),
        ('c.edf,"cy', "not valid CSV"),
    ],
)
def test_a_faulty_row_is_named(load, tmp_path, row, cause):
    write_edf(tmp_path / "slow.edf", noise(500, 2, 8), ["T7", "Cz"], 125)
    write_edf(tmp_path / "other.edf", noise(500, 2, 9), ["O1", "Cz"], 250)
    shutil.copy(tmp_path / "a.edf", tmp_path / "copy.edf")
    (tmp_path / "cut.edf").write_bytes((tmp_path / "a.edf").read_bytes()[:-10])
    with pytest.raises(UserError, match=cause):
        load(f"path,person\n{row}\na.edf,ada\nb.edf,bo\n", min_people=2 if row == "cut.edf,ada" else 3)


def test_recordings_that_only_start_alike_are_not_copies(load, tmp_path):
    for seed in (1, 2):
        samples = noise(500, 2, seed)
        samples[:300] = 187_500
        (tmp_path / f"{seed}.csv").write_text("# Sample rate = 250\nT7,Cz\n" + lines(samples))
    assert len(load("path,person\n1.csv,ada\n2.csv,bo\n")) == 2


@pytest.mark.parametrize(
    ("text", "cause"), [("file,who\n", "path and person"), ("path,person\n", "no recordings")]
)
def test_a_file_that_lists_nothing(load, text, cause):
    with pytest.raises(UserError, match=cause):
        load(text)


@pytest.mark.parametrize("before", ["", "Task;Person;Notes;Path;Session;Device\r\n;ada;x;a.edf;1;muse"])
def test_an_appended_row_reads_back_and_is_no_formula(load, tmp_path, before):
    manifest = tmp_path / "m.csv"
    manifest.write_bytes(before.encode())
    append_row(manifest, tmp_path / "b.edf", person="=bo;,", session="2", device="muse", task="rest")
    *earlier, entry = load_manifest(manifest)
    assert (entry.listed, entry.person, entry.session, entry.task) == ("b.edf", "=bo;,", "2", "rest")
    assert len(earlier) == bool(before)
    assert "'=bo" in manifest.read_text()
