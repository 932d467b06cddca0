from itertools import islice

import numpy as np
import pytest

from edge._sphere import fit_outline
from edge_export.sphere.backdrops import drawn_photos, indoor_photos
from edge_export.sphere.balls import draw_ball
from edge_export.sphere.crops import CROP, Crops, stitched
from edge_export.sphere.room import Room
from edge_export.sphere.scenes import Scene, sphere_diameter
from edge_export.sphere.sprites import grid_for, lay


@pytest.fixture(scope="module")
def photos():
    return drawn_photos(np.random.default_rng(0), 4)


@pytest.mark.parametrize("radius", [3.1, 14.6, 55.0])
@pytest.mark.parametrize("travel", [None, np.array([7.0, -4.0])])
def test_a_disc_lies_exactly_where_it_is_said_to(radius, travel):
    canvas, grid = np.zeros((160, 160, 3), np.float32), grid_for(radius)
    white = np.ones((*grid.x.shape, 3), np.float32)
    lay(canvas, white, grid.step(1 - grid.radial), np.array([80.3, 77.8]), np.eye(2) * radius, travel)
    cover = canvas[..., 0]
    centre = [(axis * cover).sum() / cover.sum() for axis in np.indices(cover.shape)[::-1]]
    assert [*centre, np.sqrt(cover.sum() / np.pi)] == pytest.approx([80.3, 77.8, radius], abs=0.04)


def test_a_ball_mirrors_the_desk_around_it(photos):
    def inside(desk):
        rng, canvas = np.random.default_rng(1), np.full((100, 100, 3), desk, np.float32)
        draw_ball(rng, canvas, Room(rng, photos[0], 0.3, 30), np.array([50.0, 50, 30]), has_opening=False)
        return canvas[np.hypot(*(np.indices((100, 100)) - 50)) < 28].mean(axis=0)

    blue, green, red = inside((0, 0, 0.9)) - inside((0.9, 0, 0))
    assert red > 0.03 and blue < -0.03 and abs(green) < 1e-6


def test_sizes_run_from_6_to_300_and_two_fifths_are_small():
    rng = np.random.default_rng(0)
    sizes = np.array([sphere_diameter(rng) for _ in range(3000)])
    assert 6 <= sizes.min() < 6.1 and 290 < sizes.max() <= 300
    assert (sizes < 16).mean() == pytest.approx(0.4, abs=0.03)


def test_stitching_moves_the_truth_with_the_picture():
    inside = np.clip(16.5 - np.hypot(*(np.indices((CROP, CROP)) - np.array([70, 95])[:, None, None])), 0, 1)
    image = np.dstack([(100 + 60 * inside).astype(np.uint8)] * 3)
    one = Scene(image, np.array([[95.0, 70, 16]]), np.array([1]), np.empty((0, 3)))
    rng, misses = np.random.default_rng(0), []
    for _ in range(12):
        scene = stitched(rng, [one] * 4)
        for circle in scene.spheres[scene.classes == 1]:
            misses.append(abs(fit_outline(scene.image, *circle, (1, 0, 0, 1), 0)[:3] - circle).max())
    assert len(misses) > 24 and np.median(misses) < 0.15


@pytest.mark.parametrize("teaches_rendered", [True, False])
def test_samples_teach_both_labels_unless_the_user_has_others(photos, teaches_rendered):
    samples = list(
        islice(Crops(photos, teaches_rendered=teaches_rendered).samples(np.random.default_rng(0)), 60)
    )
    assert {(pixels.shape, pixels.dtype.name) for pixels, _ in samples} == {((CROP, CROP, 3), "uint8")}
    labels = np.unique([targets[0] for _, targets in samples])
    assert labels[labels > 0].tolist() == ([1, 2] if teaches_rendered else [])


def test_only_free_rooms_and_half_of_the_coins_train(shared_data):
    assert {part: len(some) for part, some in indoor_photos(shared_data).items()} == {
        "train": 17,
        "rooms": 24,
        "coins": 3,
    }
