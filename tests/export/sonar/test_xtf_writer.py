from io import BytesIO

import msgspec
import numpy as np
import pytest
from pyxtf import XTFFileHeader, XTFPingHeader

from edge.records import Ping
from edge.sources.recordings import read_pings
from edge_export.sonar.xtf_writer import write_xtf
from sonar_files import echo

BARE = Ping(port=echo(seed=1), starboard=echo(seed=2), slant_range_m=40)
FULL = msgspec.structs.replace(
    BARE, start_range_m=1.5, time_s=1_700_000_000.25, lat=-33.25, lon=151.5, heading_deg=0.0, pitch_deg=-2,
    roll_deg=1, speed_m_s=1.5, altitude_m=8, depth_m=20, layback_m=12, offset_m=(-1, 0.5), frequency_khz=900,
)  # fmt: skip
GRID = msgspec.structs.replace(BARE, grid_m=(500_000, 4_000_000), in_ground_range=True)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "float32"])
@pytest.mark.parametrize("ping", [BARE, FULL, GRID], ids=["bare", "full", "grid"])
def test_pings_read_back_as_written(tmp_path, ping, dtype):
    write_xtf(tmp_path / "a.xtf", iter([ping] * 3), dtype)
    *_, read = read_pings(tmp_path / "a.xtf")
    assert read.port.dtype == dtype
    for name in Ping.__struct_fields__:
        assert getattr(read, name) == pytest.approx(getattr(ping, name), abs=1e-5), name


def test_pyxtf_reads_it_and_loud_samples_clip(tmp_path):
    write_xtf(tmp_path / "a.xtf", [msgspec.structs.replace(FULL, port=np.array([-1, 2.6, 1e6]))])
    stream = BytesIO((tmp_path / "a.xtf").read_bytes())
    packet = XTFPingHeader.create_from_buffer(stream, XTFFileHeader.create_from_buffer(stream))
    assert packet.data[0].tolist() == [65535, 3, 0]
    assert (packet.SensorYcoordinate, packet.SensorPrimaryAltitude, packet.Layback) == (-33.25, 8, 12)
    assert str(packet.get_time()).startswith("2023-11-14T22:13:20.25")
