"""The batch commands among awkward files: nothing is replaced, and one bad file stops no other."""

import io
import json
import os
import shutil
import sys
import zipfile

import pytest

import icp
from icp.base.files import atomic
from icp.cli import classifying, main


def status(*words):
    try:
        main([str(word) for word in words])
    except SystemExit as stop:
        return stop.code
    return 0


@pytest.fixture
def few(discs, tmp_path):
    (tmp_path / "few").mkdir()
    for name in "abc":
        shutil.copy(discs / "red/0.png", tmp_path / f"few/{name}.png")
    return tmp_path / "few"


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("classify {classifier} {few} --out {out}/a.csv", "a.csv"),
        ("reconstruct {autoencoder} {few} --out {out}", "b.png"),
        ("encode {autoencoder} --data {few} --out {out}/a.npz", "a.npz"),
        ("traverse {autoencoder} --out {out}/a.png", "a.png"),
    ],
)
def test_a_file_that_appears_meanwhile_stays(autoencoder, classifier, few, tmp_path, monkeypatch, command, taken):
    out, sync = tmp_path / "out", os.fsync
    out.mkdir()
    monkeypatch.setattr("os.fsync", lambda file: (sync(file), (out / taken).write_text("mine")))
    assert status(*command.format(autoencoder=autoencoder, classifier=classifier, few=few, out=out).split()) == 2
    assert (out / taken).read_text() == "mine"
    assert sorted(os.listdir(out)) == (["a.png", "b.png", "c.png"] if taken == "b.png" else [taken])


def test_a_new_file_replaces_no_dangling_link(tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(icp.UserError, match="already exists"), atomic(tmp_path / "link", new=True) as scratch:
        scratch.write_text("new")
    assert os.listdir(tmp_path) == ["link"] and (tmp_path / "link").is_symlink()


def test_one_bad_member_or_name_stops_no_other(autoencoder, few, tmp_path, capsys):
    names = ["good.png", "damaged.png", "cafe.png", "n" * 251 + ".png", "m" * 300 + ".png"]
    with zipfile.ZipFile(archive := tmp_path / "a.zip", "w") as zipped:
        for name in names:
            zipped.writestr(name, (few / "a.png").read_bytes() + name.upper().encode()[:9])
    archive.write_bytes(archive.read_bytes().replace(b"DAMAGED", b"damaged").replace(b"cafe", b"caf\xe9"))
    assert status("reconstruct", autoencoder, archive, "--out", tmp_path / "out") == 2
    assert sorted(os.listdir(tmp_path / "out")) == ["caf\udce9.png", "good.png", names[3]]
    said = capsys.readouterr().err
    assert "damaged.png: it is damaged in the zip" in said and "too long" in said and "Wrote 3 pictures" in said
    assert len(icp.data.load("folder", archive)) == 4 and "Skipped damaged.png" in capsys.readouterr().err


def test_a_name_in_another_encoding_is_printed(classifier, few, monkeypatch):
    (few / "a.png").rename(few / "caf\udce9.png")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True))
    assert status("classify", classifier, few) == 0 and rb"caf\udce9.png: red" in sys.stdout.buffer.getvalue()


def test_every_edit_is_applied_or_refused(autoencoder, few, tmp_path, capsys):
    drawn = []
    for number, flags in enumerate(["--edit z1=9 y1=9", "--edit z1=9 --edit y1=9", "--edit y1=9"]):
        assert status("reconstruct", autoencoder, few / "a.png", "--out", tmp_path / str(number), *flags.split()) == 0
        drawn.append((tmp_path / f"{number}/a.png").read_bytes())
    assert drawn[0] == drawn[1] != drawn[2]
    assert status("reconstruct", autoencoder, few, "--out", tmp_path / "z", "--edit", "y1=1", "--part", "z") == 2
    assert "changes nothing in the part z" in capsys.readouterr().err


def test_an_old_models_classes_of_one_name_are_added(classifier, few, capsys):
    model = icp.load(classifier)
    model.labels[:] = ["crane", "dog", "crane"]
    classifying.classify(model, [few / "a.png"], None, True, False, None, None)
    (shares,) = json.loads(capsys.readouterr().out).values()
    assert sum(shares.values()) == pytest.approx(1) and shares.keys() == {"crane", "dog"}
