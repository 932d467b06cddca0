import numpy as np
import pytest

from edge import Finding, Record
from edge.errors import InputError

FINDING = Finding(x=45, y=55, box=(40, 50, 50, 60), score=0.5, label="hole")
RECORD = Record(instrument="plate", model="0", source=None, frame=0, findings=[FINDING])


def test_a_record_is_plain_data():
    assert RECORD.to_dict()["findings"] == [
        {"x": 45, "y": 55, "box": [40, 50, 50, 60], "score": 0.5, "label": "hole"}
    ]


@pytest.mark.parametrize("shape", [(80, 90), (80, 90, 3), (80, 90, 4)])
def test_a_record_draws_on_a_copy(shape):
    picture = np.zeros(shape, np.uint8)
    drawn = RECORD.draw(picture)
    assert (drawn.shape, drawn[55, 36].tolist()) == ((80, 90, 3), [255, 255, 0])
    assert not picture.any() and not drawn[50:61, 40:51].any()
    with pytest.raises(InputError, match="8-bit"):
        RECORD.draw(picture.astype(float))
