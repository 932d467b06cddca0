import json

import numpy as np
import pytest

from edge.instruments.rings.instrument import Rings
from edge.instruments.rings.stereo import StereoRings
from edge_export.rings.scoring import count, rings_for
from edge_export.rings.truth import TruthFile


@pytest.fixture(scope="module")
def cern(shared_data):
    return TruthFile.read(shared_data / "targets/rings/cern_stereo14")


@pytest.mark.parametrize(("reduction", "within_px"), [(1, 0.03), (4, 0.08)])
def test_the_panel_is_read_near_and_far(cern, reduction, within_px):
    shots = cern.shots(["043_0005.png", "671_0007.png", "043_0013.png"])
    counted = count(rings_for(cern.ring), (shot.reduced(reduction) for shot in shots))
    assert counted.decoded > 0.98 and counted.centre_px < within_px
    assert not counted.wrong and not counted.false


def test_the_panels_distances_are_measured(cern):
    panel = json.loads((cern.folder / "panel.json").read_text())
    stereo = StereoRings(cern.folder / "stereo.json", Rings("schneider14"))
    record = stereo.measure(cern.folder / "043_0007.png", cern.folder / "671_0007.png")
    errors = [
        d.distance - np.linalg.norm(np.subtract(*(panel[str(n)] for n in d.ids))) for d in record.distances
    ]
    assert len(errors) > 900 and np.sqrt(np.mean(np.square(errors))) < 0.02


@pytest.mark.parametrize("name", ["photomodeler8", "screen12", "stickers8", "metashape12"])
def test_other_makers_targets_are_read(shared_data, name):
    truth = TruthFile.read(shared_data / "targets/rings" / name)
    counted = count(rings_for(truth.ring), truth.shots(list(truth.targets)[:2]))
    assert counted.decoded > 0.95 and not counted.wrong


def test_rooms_and_coins_hold_no_target(shared_data):
    photos = sorted((shared_data / "targets/backgrounds/indoor").glob("*.jpg"))[::3]
    assert [len(record.findings) for record in Rings().run(*photos)] == [0] * 15
