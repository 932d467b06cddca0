import os
import threading
import time

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from edge.errors import InputError, SettingError
from edge.sources.frames import Reading, find_sources
from edge.sources.live import WAITING_FRAMES
from edge.sources.pictures import read_picture
from edge.sources.video import without_secrets

FRAMES = [np.full((48, 64, 3), 20 * index + 10, np.uint8) for index in range(10)]


def sources(*inputs, **reading):
    return list(find_sources(inputs, Reading(**reading)))


def frames(*inputs, **reading):
    [source] = sources(*inputs, **reading)
    return list(source.frames())


def levels(read):
    return [int(frame.image.mean()) // 20 for frame in read]


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 48))
    for image in FRAMES:
        writer.write(image)
    writer.release()
    return tmp_path / "a.avi"


def test_a_video_has_its_own_clock_but_no_time_of_day(video):
    read = frames(video)
    assert levels(read) == [frame.index for frame in read] == list(range(10))
    assert [frame.elapsed_s for frame in read] == pytest.approx(np.arange(10) / 25)
    assert {frame.time_s for frame in read} == {None}


def test_the_capture_clock_overrides_the_playback_clock(video):
    last = frames(video, capture_fps=1000, start_time="1970-01-01T01:01:00+01:00")[-1]
    assert (last.elapsed_s, last.time_s) == pytest.approx((0.009, 60.009))


@pytest.mark.parametrize(
    "reading",
    [{"capture_fps": 0}, {"capture_fps": np.nan}, {"start_time": "2026-05-04T13:20:07"}, {"raw": "64x48"}],
)
def test_senseless_settings_are_refused(reading):
    with pytest.raises(SettingError):
        Reading(**reading)


@pytest.mark.parametrize("kept", [20, -2000])
def test_a_cut_video_fails_by_name(video, kept):
    video.write_bytes(video.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"a\.avi: .*(cut|not a whole)"):
        frames(video)


def test_pictures_are_stills_unless_they_are_called_a_sequence(tmp_path):
    for index, image in enumerate(FRAMES):
        cv2.imwrite(str(tmp_path / f"{index + 5}.png"), image)
    assert [source.is_sequence for source in sources(tmp_path)] == [False] * 10
    assert levels(frames(tmp_path, sequence=True)) == list(range(10))
    assert levels(frames(tmp_path / "7.png", tmp_path / "5.png", sequence=True)) == [2, 0]

    (tmp_path / "7.png").write_bytes(b"")
    read = []
    with pytest.raises(InputError, match=r"7\.png"):
        read += sources(tmp_path, sequence=True)[0].frames()
    assert [(frame.index, frame.dropped) for frame in read[:3]] == [(0, 0), (1, 0), (3, 1)] and len(read) == 9


def test_the_pages_of_a_tiff_are_a_sequence(tmp_path):
    pages = [image[:, :, 0].astype(np.uint16) * 16 for image in FRAMES]
    cv2.imwritemulti(str(tmp_path / "a.tif"), pages)
    assert_array_equal([frame.image for frame in frames(tmp_path / "a.tif")], pages)


@pytest.mark.parametrize(
    ("layout", "red_at"), [("rggb", (0, 0)), ("grbg", (0, 1)), ("gbrg", (1, 0)), ("bggr", (1, 1))]
)
def test_a_bayer_layout_names_the_top_left_pixels(tmp_path, layout, red_at):
    mosaic = np.zeros((8, 8), "<u2")
    mosaic[red_at[0] :: 2, red_at[1] :: 2] = 4000
    mosaic.tofile(tmp_path / "raw")
    [frame] = frames(tmp_path / "raw", raw=f"8x8:{layout}12")
    assert (frame.image[4, 4].tolist(), frame.bits) == ([0, 0, 4000], 12)


def test_a_pipe_may_deliver_frames_in_pieces_and_end_inside_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    data = np.array(FRAMES).tobytes()[:-5]

    def write():
        with pipe.open("wb", 0) as file:
            for start in range(0, len(data), 1000):
                file.write(data[start : start + 1000])

    threading.Thread(target=write).start()
    read = []
    with pytest.raises(InputError, match="ends inside frame 9"):
        read += sources(pipe, raw="64x48:BGR")[0].frames()
    assert_array_equal([frame.image for frame in read], FRAMES[:9])


def test_a_live_source_drops_and_counts_what_waits_too_long():
    taken, sent = threading.Event(), threading.Event()

    def camera():
        buffer = np.zeros((4, 4), np.uint8)
        for index in range(50):
            buffer[:] = index
            yield buffer
            taken.wait(5)
        sent.set()

    stream = sources(camera(), live=True)[0].frames()
    read = [next(stream)]
    taken.set()
    assert sent.wait(5)
    read += stream
    assert (
        [frame.index for frame in read]
        == [frame.image[0, 0] for frame in read]
        == [0, *range(50 - WAITING_FRAMES, 50)]
    )
    assert sum(frame.dropped for frame in read) == 50 - len(read)
    assert read[-1].time_s == pytest.approx(time.time(), abs=30)


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:hunter2@cam.test:554/main", "rtsp://cam.test:554/main"),
        ("rtsp://admin:hun@ter/2#?:x@cam.test/main", "rtsp://cam.test/main"),
        ("rtsp://admin:hunterkey=2@cam.test/main", "rtsp://admin:***"),
        ("rtsp://admin:hunter2", "rtsp://admin:***"),
        ("admin:hunter2@cam.test/main", "cam.test/main"),
        ("http://cam.test/video?user=a&pwd=hun@ter2&size=1", "http://cam.test/video?user=a&pwd=***&size=1"),
        ("rtsp://[::1]:8554/main", "rtsp://[::1]:8554/main"),
    ],
)
def test_a_password_is_removed_however_it_is_typed(address, shown):
    [source] = sources(address)
    assert without_secrets(address) == source.name == shown
    assert "hun" not in repr(source)


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="no-such-camera: the camera cannot be opened"):
        frames("/dev/v4l/by-id/no-such-camera")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_as_a_png_is(tmp_path, orientation):
    picture, exif = Image.fromarray(np.arange(0, 240, 10, np.uint8).reshape(4, 6)), Image.Exif()
    exif[0x0112] = orientation
    for name in ("a.jpg", "a.png"):
        picture.save(tmp_path / name, exif=exif, quality=100)
    jpeg, png = (frames(tmp_path / name)[0] for name in ("a.jpg", "a.png"))
    assert jpeg.orientation == png.orientation == orientation
    assert cv2.norm(jpeg.image, png.image, cv2.NORM_INF) <= 2


def test_camera_raw_is_refused_as_such(tmp_path):
    (tmp_path / "a.NEF").write_bytes(b"II*\0")
    with pytest.raises(InputError, match=r"a\.NEF: it is a camera's RAW"):
        frames(tmp_path)
    Image.fromarray(FRAMES[0]).save(tmp_path / "b.tif", tiffinfo={0xC612: b"\1\4\0\0"})
    with pytest.raises(InputError, match=r"b\.tif: it is a camera's RAW"):
        read_picture(tmp_path / "b.tif")
