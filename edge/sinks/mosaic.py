"""Paints swaths of seabed into a GeoTIFF, in the UTM zone where the line begins."""

from __future__ import annotations

from collections import OrderedDict
from pathlib import Path
from typing import IO

import cv2
import numpy as np

from edge.records import Array, Image, Swath

PIXEL_M = 0.15
"""Swaths have cells of 0.1 m, which leave no pixel of this size out however they are turned."""
_TILE_BITS = 8
_TILE = 1 << _TILE_BITS
_TILES_IN_MEMORY = 128
_LONGEST_STEP_M = 15.0
"""An edge that moves farther within one swath has jumped with the fix."""
_FARTHEST_M = 50_000.0


class Mosaic:
    """Tiles wait in `spool`, not in memory. Where swaths overlap, the later one shows."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._slots: dict[tuple[int, int], int] = {}
        self._tiles: OrderedDict[tuple[int, int], Image] = OrderedDict()
        self._epsg = 0
        self.left_out = 0
        """How many swaths lay too far from the first."""

    def add(self, swath: Swath) -> None:
        is_first = not self._epsg
        if is_first:
            self._choose_zone(*swath.edges[0, 0])
        east, north = self._to_grid.transform(swath.edges[..., 0], swath.edges[..., 1])
        corners = (east - 1j * north) / PIXEL_M
        if is_first:
            self._origin = complex(round(corners[0, 0].real), round(corners[0, 0].imag))
        corners -= self._origin
        step = abs(corners[1] - corners[0]).max()
        if not abs(corners).max() * PIXEL_M < _FARTHEST_M:
            self.left_out += 1
        elif step * PIXEL_M < _LONGEST_STEP_M:
            # The outer edge of a turn moves farther than the sonar, and needs more rows.
            rows, columns = max(len(swath.levels), int(step * 1.5) + 1), swath.levels.shape[1]
            along, across = ((np.arange(n, dtype=np.float32) + 0.5) / n for n in (rows, columns))
            ends = (corners[0] + along[:, None] * (corners[1] - corners[0])).astype(np.complex64)
            places = ends[:, :1] + across * (ends[:, 1:] - ends[:, :1])
            levels = swath.levels[(along * len(swath.levels)).astype(int)]
            self._paint(places[levels > 0], levels[levels > 0])

    def save(self, path: Path) -> None:
        if not self._slots:
            return
        import rasterio
        from rasterio.windows import Window

        (left, top), (right, bottom) = (
            np.min(list(self._slots), axis=0),
            np.max(list(self._slots), axis=0) + 1,
        )
        corner = (self._origin + complex(left, top) * _TILE) * PIXEL_M
        shape = {
            "width": (right - left) * _TILE,
            "height": (bottom - top) * _TILE,
            "count": 1,
            "dtype": "uint8",
        }
        place = {
            "crs": f"EPSG:{self._epsg}",
            "transform": rasterio.Affine(PIXEL_M, 0, corner.real, 0, -PIXEL_M, -corner.imag),
        }
        storing = {
            "tiled": True,
            "sparse_ok": True,
            "compress": "deflate",
            "zlevel": 1,
            "bigtiff": "if_safer",
        }
        with (
            rasterio.Env(GDAL_CACHEMAX=8),
            rasterio.open(path.absolute(), "w", "GTiff", nodata=0, **shape, **place, **storing) as file,
        ):
            for column, row in sorted(self._slots):
                tile = self._tile((column, row))
                closed = cv2.morphologyEx(tile, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
                window = Window((column - left) * _TILE, (row - top) * _TILE, _TILE, _TILE)
                file.write(np.where(tile > 0, tile, closed), 1, window=window)

    def _choose_zone(self, lon: float, lat: float) -> None:
        import pyproj

        self._epsg = (32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60
        self._to_grid = pyproj.Transformer.from_crs(4326, self._epsg, always_xy=True)

    def _paint(self, places: Array, levels: Array) -> None:
        x, y = np.floor(places.real).astype(np.int32), np.floor(places.imag).astype(np.int32)
        columns, rows = x >> _TILE_BITS, y >> _TILE_BITS
        keys, within = (columns << 16) + rows, (y & _TILE - 1) << _TILE_BITS | x & _TILE - 1
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        for key in set(zip(columns[starts].tolist(), rows[starts].tolist(), strict=True)):
            chosen = keys == (key[0] << 16) + key[1]
            self._tile(key).put(within[chosen], levels[chosen])

    def _tile(self, key: tuple[int, int]) -> Image:
        if key not in self._tiles:
            self._tiles[key] = np.zeros((_TILE, _TILE), np.uint8)
            self._spool.seek(self._slots.setdefault(key, len(self._slots)) * _TILE**2)
            self._spool.readinto(self._tiles[key].data)  # type: ignore[attr-defined]
            if len(self._tiles) > _TILES_IN_MEMORY:
                oldest, tile = self._tiles.popitem(last=False)
                self._spool.seek(self._slots[oldest] * _TILE**2)
                self._spool.write(tile.data)
        self._tiles.move_to_end(key)
        return self._tiles[key]
