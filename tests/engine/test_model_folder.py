import json
import shutil

import pytest

from edge import Sonar
from edge.engine.model_folder import ModelFolder
from edge.errors import ModelError


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ModelFolder.open("sonar").path, tmp_path / "model")


def edit_card(folder, **changes):
    card = json.loads((folder / "card.json").read_text("utf-8"))
    (folder / "card.json").write_text(json.dumps(card | changes))


def test_a_copy_is_the_same_model_until_a_setting_changes(folder):
    shipped = ModelFolder.open("sonar")
    assert ModelFolder.open("sonar", folder).identity == shipped.identity
    edit_card(folder, settings=shipped.card.settings | {"min_score": 0.123})
    assert ModelFolder.open("sonar", folder).identity != shipped.identity


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2, "preset": 7}, "newer EdgeGauge"),
        ({"instrument": "plate"}, "for plate, not for sonar"),
        ({"sha256": {}}, "has no int8.onnx"),
        ({"sha256": {"int8.onnx": "0" * 64}}, "int8.onnx is damaged"),
        ({"settings": {"min_score": 0.5}}, "wrong settings.*anchors"),
        ({"settings": {"min_score": 0.5, "anchors": [[[4, 4]]]}}, "do not fit"),
        ({"preset": None}, "card.json is damaged"),
    ],
)
def test_a_faulty_card_is_refused_by_name(folder, changes, cause):
    edit_card(folder, **changes)
    with pytest.raises(ModelError, match=cause):
        Sonar(folder)


def test_a_changed_graph_is_refused(folder):
    with (folder / "int8.onnx").open("ab") as graph:
        graph.write(b"\0")
    with pytest.raises(ModelError, match="checksum"):
        Sonar(folder)
