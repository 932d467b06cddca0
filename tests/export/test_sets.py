import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow

from edge.errors import InputError
from edge.sinks.labels import LabelFiles, Mark
from edge_export.sets import read_set
from edge_export.sets.splitting import split

BOX = [10, 20, 50, 40]
YOLO = "1 0.3 0.5 0.4 0.333333\n"
VOC = """<annotation><size><width>{}</width><height>{}</height></size>
<object><name>Ship</name>
<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>
</annotation>"""


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            path.write_bytes(cv2.imencode(path.suffix.lower(), content)[1].tobytes())
        else:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()
            )
    return folder


def blank():
    return np.zeros((60, 100), np.uint8)


def filled(level=255):
    mask = blank()
    mask[20:40, 10:50] = level
    return mask


def coco(name="a.png", **entry):
    return {
        "images": [{"id": 7, "file_name": name, "width": 100, "height": 60}],
        "categories": [{"id": 3, "name": "Ship"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [10, 20, 40, 20]} | entry],
    }


def labelme(kind, points):
    shape = {"label": "Ship", "points": points, "shape_type": kind}
    return {"shapes": [shape], "imageWidth": 100, "imageHeight": 60}


CORNERS = [[10, 20], [50, 20], [50, 40], [10, 40]]
RUNS = [620, *[20, 40] * 39, 20, 3020]
NAMES = "plane\nShip\n"
SAVED_BY = {
    "labelImg, YOLO": {"a.txt": YOLO, "classes.txt": NAMES},
    "Windows": {
        "labels/A.TXT": "\ufeff\r\n1;0,3;0,5;0,4;0,333333\r\n\r\n",
        "classes.txt": "\ufeffplane\r\nShip\r\n",
    },
    "a spreadsheet": {"a.txt": "1,0.3,0.5,0.4,0.333333\n,,,,\n", "obj.names": NAMES},
    "a detector": {"a.txt": YOLO[:-1] + " 0.91", "data.yaml": "names: [no, Ship]"},
    "YOLO polygons": {
        "a.txt": "1 .1 .333333 .5 .333333 .5 .666667 .1 .666667",
        "data.yaml": "names: {0: a, 1: Ship}",
    },
    "VOC": {"Annotations/a.xml": VOC.format(100, 60, *BOX)},
    "VOC without a size": {"a.xml": VOC.format(0, 0, *BOX)},
    "LabelMe rectangle": {"a.json": labelme("rectangle", [[50, 40], [10, 20]])},
    "LabelMe polygon": {"a.json": labelme("polygon", CORNERS)},
    "COCO": {"annotations/instances.json": coco("C:\\data\\images\\a.png")},
    "COCO polygon": {"all.json": coco(segmentation=[np.ravel(CORNERS).tolist()])},
    "COCO runs": {"all.json": coco(segmentation={"size": [60, 100], "counts": RUNS})},
    "COCO packed runs": {
        "all.json": coco(segmentation={"size": [60, 100], "counts": "\\c0d0X1" + "0" * 77 + "Tm2"})
    },
}


@pytest.mark.parametrize("tool", SAVED_BY)
def test_every_format_gives_the_same_object(tmp_path, tool):
    data = read_set(write(tmp_path, {"a.png": blank(), "notes.txt": "any text"} | SAVED_BY[tool]))
    (example,) = data
    assert (example.labels, data.class_names) == (["Ship"], ["Ship"])
    assert example.boxes[0] == pytest.approx(BOX, abs=0.3)
    assert np.count_nonzero(example.mask() != filled()) <= 65


@pytest.mark.parametrize(("name", "level"), [("masks/a.png", 1), ("a_mask.PNG", 255), ("masks/a.jpg", 255)])
def test_a_mask_gives_its_parts(tmp_path, name, level):
    (example,) = read_set(write(tmp_path, {"images/a.png": blank(), name: filled(level)}))
    assert np.array_equal(example.mask(), filled())
    assert example.boxes.tolist() == [pytest.approx(BOX, abs=0.3)]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_on", ["the stored picture", "a stored mask", "the shown picture"])
def test_labels_follow_exif_rotation(tmp_path, orientation, drawn_on):
    exif = Pillow.Exif()
    exif[0x112] = orientation
    Pillow.fromarray(filled()).save(tmp_path / "a.jpg", exif=exif, quality=100)
    shown = cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_GRAYSCALE) > 127
    x, y, width, height = cv2.boundingRect(shown.astype(np.uint8))
    labels = {
        "the stored picture": {"a.xml": VOC.format(100, 60, *BOX)},
        "a stored mask": {"masks/a.png": filled()},
        "the shown picture": {"a.xml": VOC.format(60, 100, x, y, x + width, y + height)},
    }
    (example,) = read_set(write(tmp_path, labels[drawn_on]))
    assert np.array_equal(example.mask() > 0, example.picture() > 127)


def test_splits_come_from_folders_and_namesakes_keep_their_own_labels(tmp_path):
    files = {f"{part}/images/a.png": blank() for part in ("train", "valid", "test")}
    files |= {"train/labels/a.txt": YOLO, "valid/labels/a.txt": YOLO * 2}
    data = read_set(write(tmp_path, files))
    assert {example.split: len(example.shapes) for example in data} == {"train": 1, "val": 2, "test": 0}
    assert data.notes == ["1 of the 3 pictures have no labels, and are taken to be empty"]


def test_all_faults_are_named_by_file_and_line(tmp_path):
    files = {f"{stem}.png": blank() for stem in "abcdef"} | {
        "classes.txt": NAMES,
        "a.txt": YOLO + "\n2 .5 .5 .1 .1\n0 30 30 20 20\n0 .5 .5 0 .1\nship .5 .5 .1 .1\n0 nan .5 .1 .1",
        "b.xml": VOC.format(100, 60, 50, 20, 10, 40),
        "c.xml": VOC.format(200, 120, *BOX),
        "d.json": labelme("point", [[3, 4]]),
        "e.json": '{\n"shapes": [,]}',
        "f.xml": "<annotation>\n<object>",
        "g.png": "not a picture",
        "train.txt": "a.png\nlost.png",
    }
    with pytest.raises(InputError) as raised:
        read_set(write(tmp_path, files))
    for fault in (
        "a.txt, line 3: class 2 is not one of 0 to 1",
        "a.txt, line 4: it lies outside",
        "a.txt, line 5: it has no width",
        "a.txt, line 6: it is neither",
        "a.txt, line 7: ",
        "b.xml, line 2, object 1: it has no width",
        "c.xml labels a picture of another size",
        "d.json, line 5, shape 1: a point",
        "e.json, line 2: ",
        "f.xml: no element found: line 2",
        "g.png: it cannot be read",
        "train.txt, line 2: there is no picture lost.png",
    ):
        assert fault in str(raised.value)


@pytest.mark.parametrize(
    ("labels", "fault"),
    [(coco(category_id=9), r"line \d+, annotation 1: category_id 9"), (coco("b.png"), "no picture b.png")],
)
def test_faults_in_coco(tmp_path, labels, fault):
    with pytest.raises(InputError, match=fault):
        read_set(write(tmp_path, {"a.png": blank(), "all.json": labels}))


@settings(max_examples=15)
@given(
    st.sampled_from(["yolo", "coco"]), st.lists(st.tuples(st.integers(0, 49), st.integers(1, 50)), max_size=4)
)
def test_what_we_write_is_read_back(tmp_path_factory, kind, places):
    folder = tmp_path_factory.mktemp("set")
    marks = [Mark(f"残骸 {width % 2}", np.array([[x, 5.5], [x + width, 30]])) for x, width in places]
    marks.append(Mark("smoke", np.array(CORNERS)))
    files = LabelFiles(folder, kind)
    files.add("line 1.port", blank(), marks)
    files.close()
    (example,) = read_set(folder)
    assert example.labels == [mark.label for mark in marks]
    for shape, mark in zip(example.shapes, marks, strict=True):
        np.testing.assert_allclose(shape.outlines[0], mark.points, atol=1e-3)


def test_neighbours_and_twins_stay_on_one_side(tmp_path):
    rng = np.random.default_rng(0)

    def scene():
        return cv2.resize(rng.integers(0, 256, (6, 10), np.uint8), (100, 60))

    files, scenes = {}, [scene() for _ in range(10)]
    for index, backdrop in enumerate(scenes):
        for frame in range(3):
            files[f"frame{3 * index + frame}.png"] = cv2.addWeighted(backdrop, 0.7, scene(), 0.3, 0)
    files["a copy.png"] = files["frame29.png"][:, ::-1]
    files |= {name.replace(".png", ".txt"): YOLO for name in files}
    parts = split(read_set(write(tmp_path, files)))
    learned, held = ({int(e.path.stem.replace("a copy", "frame29")[5:]) // 3 for e in part} for part in parts)
    assert not learned & held
    assert sum(map(len, parts)) == 31
    assert 6 <= len(parts[1]) <= 10


def test_the_public_sets_are_read_as_they_lie(shared_data):
    holes = read_set(shared_data / "cameras/holes/mixed_surfaces")
    assert (holes.class_names, len(holes.part("test")), sum(len(e.shapes) for e in holes)) == (
        ["hole"],
        15,
        244,
    )
    smoke = read_set(shared_data / "cameras/plumes/fesb_smoke")
    assert (len(smoke.part("train")), all(example.mask().any() for example in smoke)) == (19, True)
