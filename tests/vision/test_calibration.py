import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

from edge.errors import InputError, SettingError
from edge.vision.calibration import Camera, SensorView, StereoRig

MATRIX = np.array([[900.0, 0, 322], [0, 905, 238], [0, 0, 1]])
CAMERA = Camera(MATRIX, np.array([-0.25, 0.1, 0.001, -0.002, 0]), (640, 480))
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [900, 0, 322, 0, 905, 238, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.25, 0.1, 0.001, -0.002, 0]}
"""


@pytest.mark.parametrize("name", ["rig.yml", "rig.JSON"])
def test_a_rig_comes_back_as_written(tmp_path, name):
    right = Camera(MATRIX * [[2], [2], [1]], np.zeros(4), (1280, 960))
    StereoRig(CAMERA, right, np.eye(3), np.array([-200.0, 1, 2]), "mm").write(tmp_path / name)
    rig = StereoRig.read(tmp_path / name)
    assert (rig.left.size, rig.right.size, rig.units) == ((640, 480), (1280, 960), "mm")
    assert_allclose(rig.right.matrix, right.matrix)
    assert_allclose(rig.left.distortion, CAMERA.distortion)
    assert_allclose(rig.translation, [-200, 1, 2])


def test_a_ros_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "camera.yaml").write_text(
        f"# Kamera Süd\n%YAML:1.0\n---\n{ROS}".replace("\n", "\r\n"), "utf-8-sig"
    )
    camera = Camera.read(tmp_path / "camera.yaml")
    assert camera.size == (640, 480)
    assert_allclose(camera.matrix, MATRIX)


def test_rays_undo_the_projection_even_in_the_corners():
    points = np.array([[0.38, 0.28, 1], [-0.38, -0.28, 1], [0, 0, 1]])
    assert_allclose(CAMERA.rays(CAMERA.project(points)), points[:, :2], atol=1e-8)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_picture_is_taken_back_to_the_sensor(orientation):
    picture = Image.new("L", (640, 480))
    picture.putpixel((30, 70), 255)
    picture.getexif()[0x0112] = orientation
    shown = ImageOps.exif_transpose(picture)
    spot = np.argwhere(np.array(shown))[:, ::-1]
    view = SensorView(orientation, *shown.size)
    assert view.size == (640, 480)
    assert_allclose(view.to_sensor(spot), [[30, 70]])
    camera = Camera(MATRIX, np.array([-0.2, 0.1, 0.01, -0.02, 0, 0, 0, 0, 0.01, 0.02, 0.03, 0.04]), view.size)
    turned = camera.as_shown(orientation, *shown.size)
    assert_allclose(turned.rays(spot) @ view.turn.T, camera.rays([[30, 70]]), atol=1e-8)


@pytest.mark.parametrize("size", [(640, 480), None])
def test_another_picture_size_is_refused(size):
    camera = Camera(MATRIX, np.zeros(5), size)
    camera.check_size(640, 480)
    with pytest.raises(InputError, match="480x640"):
        camera.check_size(480, 640)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a calibration"),
        (ROS.replace("plumb_bob", "equidistant"), "fisheye"),
        (ROS.replace("905", "nan"), "finite numbers"),
        (ROS.replace("900", "-900"), "positive focal"),
        (json.dumps({"K": MATRIX.tolist()}), "no distortion_coefficients"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, text, cause):
    (tmp_path / "bad.yml").write_text(text)
    with pytest.raises(SettingError, match=f"bad.yml: .*{cause}"):
        Camera.read(tmp_path / "bad.yml")
