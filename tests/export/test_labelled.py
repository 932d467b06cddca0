import cv2
import numpy as np
import pytest

from edge.errors import InputError
from edge_export.labelled import read_labelled


def read(folder, labels):
    (folder / "labels").mkdir()
    cv2.imwrite(str(folder / "a b.png"), np.zeros((50, 100), np.uint8))
    (folder / "train.txt").write_text("a b.png\n")
    (folder / "labels/a b.txt").write_text(labels, "utf-8")
    return list(read_labelled(folder, "train"))


def test_boxes_come_in_pixels(tmp_path):
    (picture,) = read(tmp_path, "\ufeff1 0.5 0.5 0.2 0.4\r\n\r\n0\t0.1\t0.1\t0.2\t0.2")
    assert picture.boxes == pytest.approx(np.array([[40, 15, 60, 35], [0, 0, 20, 10]]))
    assert picture.classes.tolist() == [1, 0]


@pytest.mark.parametrize(
    "line", ["0 0.5 0.5 0.2", "0 50 25 20 20", "0.5 0.5 0.5 0.2 0.2", "0 nan 0.5 0.2 0.2"]
)
def test_a_faulty_label_is_named_by_file_and_line(tmp_path, line):
    with pytest.raises(InputError, match=r"a b\.txt, line 2"):
        read(tmp_path, f"0 0.5 0.5 0.2 0.2\n{line}")
