"""The whole chain with the shipped model."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from edge import Ping, Sonar
from edge.errors import InputError
from edge.vision.scoring import Tally
from edge_export.sonar import scores
from edge_export.sonar.sample import sample_survey


@pytest.fixture(scope="module")
def sonar():
    return Sonar()


@pytest.fixture(scope="module")
def survey():
    return sample_survey()


def contacts(records):
    return [contact for record in records for contact in record.findings]


def plain_pings(count, range_m=40.0, step_m=0.1, draw=None):
    """Flat seabed 5 m down, northwards. `draw(along_m, slant_m)` multiplies the starboard echo."""
    rng = np.random.default_rng(0)
    slant = (np.arange(1000) + 0.5) * range_m / 1000
    for i in range(count):
        port, starboard = np.where(slant > 5, 100, 5) * rng.rayleigh(1, (2, 1000))
        yield Ping(
            port=port,
            starboard=starboard * (draw(i * step_m, slant) if draw else 1),
            slant_range_m=range_m,
            time_s=1.7e9 + i * step_m / 1.5,
            lat=10 + i * step_m / 110_607,
            lon=20.0,
            heading_deg=0.0,
            speed_m_s=1.5,
        )


def boulder(at_m, slant_m, radius_m=0.4, height_m=0.5):
    def draw(along_m, slant):
        if abs(along_m - at_m) > radius_m:
            return 1
        behind = slant - slant_m
        return np.where(
            abs(behind) < 0.2, 4, np.where((behind > 0) & (slant < slant_m * 5 / (5 - height_m)), 0.1, 1)
        )

    return draw


def test_simulated_objects_are_found_where_they_lie(sonar):
    tally = Tally()
    pairs = [
        pair
        for line in scores.surveys(scores.VALIDATION_SEED, 3)
        for pair in scores.match(tally, sonar, line)
    ]
    hits, false = tally.counts()
    assert hits >= 0.85 * tally.truths > 15
    assert false <= 3
    assert np.median([scores.miss_m(*pair) for pair in pairs]) < 0.2


def test_a_driver_that_reuses_its_buffer_gets_the_same_records(sonar, survey):
    port, starboard = np.empty((2, survey.device.samples), np.uint16)
    pushed = []
    for ping in survey.pings:
        port[:], starboard[:] = ping.port, ping.starboard
        pushed += sonar.push(replace(ping, port=port, starboard=starboard))
    pushed += sonar.flush()
    assert contacts(pushed)
    assert pushed == list(sonar.run_pings(survey.pings))
    assert [record.frame for record in pushed] == list(range(len(pushed)))
    assert sonar.flush() == []


def test_the_backends_agree(sonar, survey):
    ours, theirs = (contacts(s.run_pings(survey.pings)) for s in (sonar, Sonar(backend="onnxruntime")))
    assert [c.ping for c in ours] == pytest.approx([c.ping for c in theirs], abs=2)


@pytest.mark.parametrize("at_m", [15.8, 16.0, 18.4, 20.6, 20.8, 32.0])
def test_an_object_on_a_seam_along_track_is_one_contact(sonar, at_m):
    (contact,) = contacts(sonar.run_pings(plain_pings(420, draw=boulder(at_m, 20))))
    assert (contact.side, contact.y) == ("starboard", pytest.approx(at_m * 10, abs=2))
    assert contact.x == pytest.approx(1500, abs=8)
    assert contact.ground_range_m == pytest.approx(19.4, abs=0.3)
    assert contact.height_m == pytest.approx(0.46, abs=0.1)


@pytest.mark.parametrize(("slant_m", "step_m"), [(55.8, 0.05), (58, 0.2), (60.7, 0.14), (80, 0.14)])
def test_an_object_on_a_seam_across_track_is_one_contact_at_any_ping_rate(sonar, slant_m, step_m):
    pings = plain_pings(round(25 / step_m), 100, step_m, boulder(12, slant_m, height_m=0.3))
    (contact,) = contacts(sonar.run_pings(pings))
    assert contact.slant_range_m == pytest.approx(slant_m, abs=0.4)
    assert contact.lat == pytest.approx(10 + 12 / 110_607, abs=0.3 / 110_607)


def test_a_change_of_range_and_sample_count_loses_nothing(sonar):
    before = list(plain_pings(200, 40, draw=boulder(10, 20)))
    after = [
        replace(ping, port=ping.port[::2], starboard=ping.starboard[::2])
        for ping in plain_pings(400, 60, draw=boulder(30, 45))
    ]
    found = contacts(sonar.run_pings(before + after[200:]))
    assert [c.slant_range_m for c in found] == pytest.approx([20, 45], abs=0.4)
    assert [c.x for c in found] == pytest.approx([1500, 875], abs=8)


def test_records_come_while_pings_do_and_cover_the_line(sonar):
    pings = plain_pings(2500)
    records = sonar.run_pings(pings)
    first = next(records)
    assert (first.time, first.elapsed_s, first.status) == ("2023-11-14T22:13:20.000Z", 0, "ok")
    assert len(list(pings)) > 1400
    assert not contacts([first, *records])


def test_what_is_not_known_is_null(sonar):
    pings = plain_pings(200, draw=boulder(10, 20))
    records = list(
        sonar.run_pings(Ping(port=p.port[:0], starboard=p.starboard, slant_range_m=40) for p in pings)
    )
    (contact,) = contacts(records)
    assert (contact.lat, contact.length_m, contact.time, records[0].time) == (None,) * 4
    assert records[0].status == "degraded"


@pytest.mark.parametrize("count", [1, 3, 100])
def test_silence_is_not_an_empty_seabed(sonar, count):
    pings = (replace(ping, port=ping.port * 0, starboard=ping.port * np.nan) for ping in plain_pings(count))
    (record,) = sonar.run_pings(pings)
    assert (record.status, record.findings) == ("unusable", [])
    assert sonar.measure(np.zeros((50, 50), np.uint8)).status == "unusable"


@pytest.mark.parametrize(
    "change",
    [{"slant_range_m": 0}, {"slant_range_m": np.nan}, {"slant_range_m": 1e6}, {"port": np.ones((2, 2))}],
)
def test_a_senseless_ping_is_refused(sonar, change):
    with pytest.raises(InputError, match="ping"):
        sonar.push(replace(next(plain_pings(1)), **change))


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_picture_gives_pixels_only_whichever_way_its_range_runs(sonar, mirrored):
    picture = np.array([ping.starboard for ping in plain_pings(300, step_m=0.04, draw=boulder(6, 20))])
    picture = np.clip(picture * 0.4, 0, 255).astype(np.uint8)
    (contact,) = sonar.measure(picture[:, ::-1] if mirrored else picture).findings
    assert (contact.x, contact.y) == pytest.approx((499.5, 150), abs=6)
    assert (contact.side, contact.lat, contact.height_m) == (None,) * 3


@pytest.mark.parametrize("shape", [(1, 2), (3, 700), (700, 3)])
def test_a_sliver_of_a_picture_is_measured(sonar, shape):
    assert sonar.measure(np.random.default_rng(0).integers(60, 90, shape, np.uint8)).findings == []


def test_the_real_dive(sonar, shared_data):
    folder = shared_data / "sonar/recordings"
    found = contacts(sonar.run(folder / "scotsman-iver2.xtf"))

    def inside(known):
        (first, last), (near, far) = known["pings"], known["samples_from_nadir"]
        return [
            c
            for c in found
            if c.side == known["channel"] and first <= c.y <= last and near - 5 <= abs(c.x - 1023.5) <= far
        ]

    wreck, *small = json.loads((folder / "facts.json").read_text())["scotsman-iver2.xtf"][
        "contacts_not_exhaustive"
    ]
    (hull,) = inside(wreck)
    assert hull.length_m > 15
    assert (hull.lat, hull.lon) == pytest.approx((48.445606, -68.828392), abs=5e-4)
    assert sum(bool(inside(known)) for known in small) >= 2
    assert len(found) <= 20


def test_ringing_in_the_water_column_is_no_contact(sonar, shared_data):
    found = contacts(sonar.run(shared_data / "sonar/recordings/000_1236.xtf"))
    assert found
    assert min(contact.slant_range_m for contact in found) > 1.5
