import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.warp import transform

from edge import Ping, Sonar
from edge.sinks import mosaic

GEOD = pyproj.Geod(ellps="WGS84")
ALTITUDE_M, ABEAM_M, AHEAD_M = 8.0, 12.0, 20.0


@pytest.mark.parametrize(("lon", "lat", "heading"), [(5.9999, 60.0, 45.0), (-70.0, -33.0, 200.0)])
def test_gdal_finds_a_bright_patch_where_it_lies(tmp_path, monkeypatch, lon, lat, heading):
    monkeypatch.setattr(mosaic, "_TILES_IN_MEMORY", 2)
    rng, slant = np.random.default_rng(0), (np.arange(600) + 0.5) * 0.05

    def pings():
        for index in range(400):
            port, starboard = np.where(slant > ALTITUDE_M, 100, 3) * rng.normal(1, 0.1, (2, 600))
            if abs(index * 0.1 - AHEAD_M) < 0.6:
                port[abs(slant - np.hypot(ABEAM_M, ALTITUDE_M)) < 0.5] *= 8
            here = dict(zip(("lon", "lat"), GEOD.fwd(lon, lat, heading, index * 0.1), strict=False))
            course = {"time_s": 1.7e9 + index / 15, "heading_deg": heading, "speed_m_s": 1.5}
            yield Ping(port=port, starboard=starboard, slant_range_m=30, **here, **course)

    with (tmp_path / "spool").open("w+b") as spool:
        painted = mosaic.Mosaic(spool)
        list(Sonar().run_pings(pings(), on_swath=painted.add))
        painted.save(tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as file:
        levels = file.read(1)
        east, north = file.xy(*np.argwhere(levels > 1.8 * np.median(levels[levels > 0])).mean(axis=0))
        (seen_lon,), (seen_lat,) = transform(file.crs, "EPSG:4326", [east], [north])
    wanted = GEOD.fwd(*GEOD.fwd(lon, lat, heading, AHEAD_M)[:2], heading - 90, ABEAM_M)
    assert GEOD.inv(seen_lon, seen_lat, *wanted[:2])[2] < 0.25
    swath_m2 = 40 * 2 * np.sqrt(30**2 - ALTITUDE_M**2)
    assert np.count_nonzero(levels) * mosaic.PIXEL_M**2 == pytest.approx(swath_m2, rel=0.03)
