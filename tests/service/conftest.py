import pytest

from service.rig import Processes

collect_ignore = ["faults"]  # They need servers and minutes: `make test-service`.


@pytest.fixture
def processes():
    with Processes() as started:
        yield started
