"""With the shipped model, on simulated video."""

import math
import weakref
from itertools import cycle, islice

import numpy as np
import pytest

from edge import Impact, Network
from edge.instruments.impact.events import HELD_FRAMES, LEAD_IN_FRAMES, Events
from edge_export.impact.films import Burst, Film, drawn_view
from edge_export.impact.scores import read_clips

VIEW = drawn_view(np.random.default_rng(3), (640, 360))
FLASH = Burst(6, (200, 262), 30, seed=3)


@pytest.fixture(scope="module")
def impact():
    return Impact()


def events(records):
    return [(record.frame, plume) for record in records for plume in record.findings]


def assert_found(film, found):
    assert [frame for frame, _ in found] == [burst.frame for burst in film.bursts]
    for (_, plume), burst in zip(found, film.bursts, strict=True):
        assert math.dist((plume.x, plume.y), film.points[burst]) < 4


def test_each_event_comes_once_in_its_first_frame_before_the_smoke_drifts(impact):
    film = Film(VIEW, 45, [FLASH, Burst(15, (480, 300), 36, has_flash=False, seed=5, wind_px=2)])
    records = list(impact.run(film, capture_fps=25, start_time="2026-05-04T13:20:07Z"))
    assert [record.frame for record in records] == list(range(45))
    assert_found(film, found := events(records))
    assert [(p.track_id, p.label, p.elapsed_s, p.time, p.onset_seen) for _, p in found] == [
        (1, "flame", 0.24, "2026-05-04T13:20:07.240000Z", True),
        (2, "smoke", 0.6, "2026-05-04T13:20:07.600000Z", True),
    ]


@pytest.mark.parametrize("foot", [(200, 262), (225, 250)])
def test_a_second_flash_in_the_smoke_of_the_first_is_a_second_event(impact, foot):
    film = Film(VIEW, 34, [FLASH, Burst(26, foot, 28, seed=3)])
    assert_found(film, events(impact.run(film)))


def test_a_flash_in_the_last_frame_is_told_of(impact):
    *_, last = impact.run(Film(VIEW, 7, [FLASH]))
    assert not last.findings and "last frame" in last.warnings[0]


@pytest.mark.parametrize("paint", [(230, 230, 230), (30, 110, 240), (90, 90, 90)])
def test_a_passing_vehicle_is_no_event(impact, paint):
    frames = list(Film(VIEW, 20))
    for index, image in enumerate(frames):
        image[270:286, max(index * 7 - 40, 0) : index * 7] = paint
    assert events(impact.run(frames)) == []


def test_a_fire_that_was_burning_already_says_so(impact):
    [(frame, plume)] = events(impact.run(Film(VIEW, 6, [Burst(-1, (200, 262), 40, seed=3)])))
    assert (frame, plume.onset_seen) == (0, False)


@pytest.mark.parametrize(
    "disturbance",
    [{"lamps": {3: (100, 250), 6: (400, 200)}}, {"gains": {3: 1.4, 8: 0.6}}, {"shake_px": 2.5}],
)
def test_lamps_exposure_and_shake_are_no_events_and_no_faults(impact, disturbance):
    records = list(impact.run(Film(VIEW, 20, **disturbance)))
    assert events(records) == [] and {record.status for record in records} == {"ok"}


def test_a_bump_degrades_the_records_and_polygons_stay_on_the_scene():
    film = Film(VIEW, 16, [FLASH], bumps={3: (40, -12)})
    records = list(Impact(include=["180,240 220,240 220,280 180,280"]).run(film))
    assert [record.status for record in records] == ["ok"] * 3 + ["degraded"] * 13
    assert records[-1].shift_px == pytest.approx((40, -12), abs=0.3) and "bumped" in records[-1].warnings[0]
    assert_found(film, events(records))


def test_the_network_rests_while_nothing_changes(impact, monkeypatch):
    monkeypatch.setattr(Network, "run", lambda *_: pytest.fail("the network ran"))
    assert len(list(impact.run(Film(VIEW, 30, noise=4, shake_px=1)))) == 30


def test_pushing_one_reused_buffer_gives_the_clip_and_equals_a_run(impact):
    film, evidence = list(Film(VIEW, 20, [FLASH])), []
    pusher, buffer, records = Impact(on_event=evidence.append), np.empty_like(VIEW), []
    for image in film:
        buffer[:] = image
        records += pusher.push(buffer)
    assert len(records) == 20 - HELD_FRAMES and records + pusher.flush() == list(impact.run(film))
    [event] = evidence
    kept = film[FLASH.frame - LEAD_IN_FRAMES : FLASH.frame + HELD_FRAMES + 1]
    np.testing.assert_array_equal([frame.image for frame in event.clip], kept)
    assert event.mask[250, 200] > 200 and not event.mask[:, 320:].any()


def test_only_a_few_frames_stay_in_memory(impact, monkeypatch):
    copies, push = [], Events.push

    def watched(self, frame, record):
        records = push(self, frame, record)
        copies.append(weakref.ref(self._held[-1].frame.image))
        return records

    monkeypatch.setattr(Events, "push", watched)
    for image in islice(cycle(list(Film(VIEW, 30, [FLASH]))), 100):
        impact.push(image)
    assert sum(copy() is not None for copy in copies) < 2 * HELD_FRAMES
    impact.reset()


def test_real_clips(impact, shared_data):
    folder = shared_data / "cameras/plumes/clips"
    clips = {clip.name: clip for clip in read_clips(folder)}
    assert clips["none_otay_clouds"].events(impact, folder) == []
    assert clips["smoke_santiago"].is_matched_by(clips["smoke_santiago"].events(impact, folder))
