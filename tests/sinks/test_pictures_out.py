from io import BytesIO

import cv2
import numpy as np
import pytest

from edge.records import Finding
from edge.sinks import waterfall
from edge.sinks.folder import PictureFiles
from edge.sinks.overlay import save_overlay
from edge.sinks.waterfall import Waterfall


def finding(x0, y0, x1, y1):
    return Finding(x=(x0 + x1) / 2, y=(y0 + y1) / 2, box=(x0, y0, x1, y1), score=1, label="contact")


def marked(picture):
    return picture[..., 1].astype(int) > picture[..., 2].astype(int) + 60


def assert_object_is_framed(picture):
    """The white object has the mark to its left and its right, at like distances."""
    rows, columns = np.nonzero(cv2.erode(picture.min(axis=2), np.ones((3, 3), np.uint8)) > 200)
    marks = np.nonzero(marked(picture)[round(rows.mean())])[0]
    assert marks.min() < columns.min() and columns.max() < marks.max()
    assert (marks.min() + marks.max()) / 2 == pytest.approx(columns.mean(), abs=2)


@pytest.mark.parametrize("widest_px", [4096, 300])
def test_a_late_contact_on_a_page_seam_after_the_sample_count_changed(tmp_path, monkeypatch, widest_px):
    monkeypatch.setattr(waterfall, "PAGE_PINGS", 200)
    monkeypatch.setattr(waterfall, "_WIDEST_PX", widest_px)
    rows = [(np.full(count, 60, np.uint8), np.full(150, 90, np.uint8)) for count in [300] * 170 + [200] * 330]
    for port, _ in rows[185:215]:
        port[100:130] = 255
    drawing = Waterfall(BytesIO())
    drawing.add_rows(rows[:77])
    drawing.add_rows(rows[77:])
    drawing.add_contacts([finding(200 - 1 - 129, 185, 200 - 1 - 100, 214)])
    drawing.save(PictureFiles(tmp_path, "a"))

    pages = [cv2.imread(str(tmp_path / f"a.waterfall-00{page}.jpg")) for page in (1, 2, 3)]
    shrink = 1 if widest_px == 4096 else 2
    assert [page.shape[:2] for page in pages] == [
        (200, 450 // shrink),
        (200, 350 // shrink),
        (100, 350 // shrink),
    ]
    for picture in (pages[0], pages[1], cv2.imread(str(tmp_path / "snippets/a.0001.png"))):
        assert_object_is_framed(picture)
    assert not marked(pages[2]).any()


def test_a_one_sided_recording_is_one_page(tmp_path):
    drawing = Waterfall(BytesIO())
    drawing.add_rows([(np.zeros(0, np.uint8), np.full(150, 90, np.uint8))] * 40)
    drawing.save(PictureFiles(tmp_path, "a"))
    assert cv2.imread(str(tmp_path / "a.waterfall.jpg")).shape == (40, 150, 3)


def test_an_overlay_marks_a_copy_and_snippets_stop_at_the_edge(tmp_path):
    picture = np.full((200, 300, 3), 60, np.uint8)
    picture[100:120, 200:230] = 255
    before = picture.copy()
    save_overlay(PictureFiles(tmp_path, "a"), picture, [finding(200, 100, 229, 119), finding(-2, -2, 9, 9)])
    assert np.array_equal(picture, before)
    for name in ("a.overlay.jpg", "snippets/a.0001.png"):
        assert_object_is_framed(cv2.imread(str(tmp_path / name)))
    assert marked(cv2.imread(str(tmp_path / "snippets/a.0002.png"))).any()
