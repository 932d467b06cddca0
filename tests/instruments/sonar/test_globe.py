import cmath
import math

import pyproj
from hypothesis import given
from hypothesis import strategies as st

from edge.instruments.sonar.globe import moved


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 5000))
def test_a_step_ends_where_the_geodesic_does(lat, lon, bearing, metres):
    globe = pyproj.Geod(ellps="WGS84")
    to_lat, to_lon = moved(lat, lon, cmath.rect(metres, math.radians(bearing)))
    apart_m = globe.inv(to_lon, to_lat, *globe.fwd(lon, lat, bearing, metres)[:2])[2]
    assert apart_m < 1e-6 + 0.03 * (metres / 5000) ** 2
