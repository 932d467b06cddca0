import pytest

from edge.errors import InputError
from edge.sources.paths import expand_paths


def test_folders_give_their_inputs_in_natural_order(tmp_path):
    wanted = ["7.png", "frame.png", "Frame2.PNG", "frame10.png", "frame10b.xtf", "测线 1.Xtf"]
    for name in [*wanted, "notes.txt", "._frame2.png", "Thumbs.db"]:
        (tmp_path / name).touch()
    (tmp_path / "old.png").mkdir()
    found = expand_paths([tmp_path / "notes.txt", str(tmp_path)], (".png", ".xtf"))
    assert [path.name for path in found] == ["notes.txt", *wanted]


def test_an_empty_folder_and_a_missing_path(tmp_path):
    with pytest.raises(InputError, match=r"holds no \.png files"):
        list(expand_paths([tmp_path], (".png",)))
    with pytest.raises(InputError, match="gone: No such file"):
        list(expand_paths([tmp_path / "gone"], (".png",)))
