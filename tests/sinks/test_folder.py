from pathlib import Path

import numpy as np
import pytest

from edge.errors import SettingError
from edge.sinks.folder import RECORDS, ResultFolder


def test_earlier_results_move_the_run_to_a_new_folder(tmp_path):
    (tmp_path / "notes.txt").touch()
    assert ResultFolder(tmp_path, []).path == tmp_path
    (tmp_path / RECORDS).touch()
    assert [ResultFolder(tmp_path, []).path.name for _ in range(2)] == ["run-2", "run-3"]


def test_results_never_join_a_folder_of_inputs(tmp_path):
    assert ResultFolder(tmp_path, [tmp_path / ".." / tmp_path.name]).path.parent == tmp_path


def test_names_collide_neither_with_each_other_nor_with_files(tmp_path):
    for name in ("a.png", "b.1.overlay.jpg"):
        (tmp_path / name).touch()
    folder = ResultFolder(tmp_path, [])
    sources = ["x/a.png", "y/A.xtf", "a-2.png", "b.1.png", "测" * 83 + ".png"]
    stems = [folder.pictures_for(Path(source)).stem for source in sources]
    assert stems == ["a", "A-2", "a-2-2", "b.1-2", "测" * 60]


def test_a_picture_is_never_replaced(tmp_path):
    files = ResultFolder(tmp_path, []).pictures_for(Path("a.png"))
    files.save("overlay.jpg", np.zeros((8, 8), np.uint8))
    with pytest.raises(FileExistsError):
        files.save("overlay.jpg", np.zeros((8, 8), np.uint8))


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "a.xtf").touch()
    with pytest.raises(SettingError, match="cannot be used as a folder"):
        ResultFolder(tmp_path / "a.xtf", [])
