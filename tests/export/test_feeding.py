import time
from contextlib import closing
from itertools import count, islice

import pytest
import torch

from edge_export.feeding import echoed

CPU = torch.device("cpu")


def numbered(pause_s):
    for first in count(0, 2):
        numbers = torch.tensor([first, first + 1])
        yield [numbers, -numbers.float()]
        time.sleep(pause_s)


def test_a_slow_stream_is_echoed_with_each_sample_kept_whole():
    with closing(echoed(numbered(0.02), CPU, pool_bytes=3 * 24)) as feed:
        seen = []
        for numbers, negatives in feed:
            assert torch.equal(numbers.float(), -negatives)
            seen += numbers.tolist()
            assert numbers.min() > max(seen) - 6
            if max(seen) > 10:
                break
    assert set(seen) == set(range(12))
    assert len(seen) > 12


def test_a_failing_stream_stops_the_training():
    def failing():
        yield from islice(numbered(0), 1)
        raise OSError("gone")

    with pytest.raises(OSError, match="gone"):
        for _ in echoed(failing(), CPU, 100):
            pass
