import numpy as np

from edge.instruments.sphere.detector import Sighting
from edge.instruments.sphere.tracking import REMEMBERED, SEARCH_EVERY, Tracker

IMAGE = np.zeros((480, 640, 3), np.uint8)


def sighting(x, y, radius, score=0.9):
    return Sighting(x, y, radius, np.array([score, 0.0]))


class Scripted:
    """Sees exactly the circles that it is told of."""

    min_score = 0.5

    def __init__(self):
        self.circles, self.searches = [], 0

    def search(self, image):
        self.searches += 1
        return [sighting(*circle) for circle in self.circles]

    def look_near(self, image, place):
        every = (sighting(*circle) for circle in self.circles)
        return [seen for seen in every if seen.apart(place) < 2.5 * place.radius]


def follow(frames, dropped=0):
    """Each frame's x by track number, and how often the whole picture was searched."""
    detector = Scripted()
    tracker, places = Tracker(detector), []
    for detector.circles in frames:
        places.append({number: seen.x for number, seen in tracker.follow(IMAGE, dropped)})
    return places, detector.searches


def test_a_followed_sphere_is_mostly_looked_for_nearby():
    places, searches = follow([[(10 + 7 * i, 200, 10)] for i in range(80)])
    assert places == [{1: 10 + 7 * i} for i in range(80)]
    assert searches == 80 / SEARCH_EVERY


def test_a_doubtful_finding_that_comes_and_goes_costs_no_searches():
    places, searches = follow([[(100, 200, 10), *[(500, 300, 10, 0.55)] * (i % 4 < 2)] for i in range(80)])
    assert places[0] == {1: 100, 2: 500} and searches == 80 / SEARCH_EVERY


def test_spheres_that_pass_each_other_keep_their_numbers():
    places, _ = follow([[(100 + 20 * i, 200, 10), (500 - 20 * i, 221, 10)] for i in range(21)])
    assert places == [{1: 100 + 20 * i, 2: 500 - 20 * i} for i in range(21)]


def test_a_hidden_sphere_is_not_reported_and_is_known_again_at_once_anywhere():
    still = (600, 50, 10)
    places, _ = follow([[(100, 200, 12), still]] * 3 + [[still]] * 21 + [[(400, 400, 13), still]])
    assert places[3:-1] == [{2: 600}] * 21
    assert places[-1] == {1: 400, 2: 600}


def test_a_sphere_of_another_size_or_long_after_is_a_new_one():
    assert follow([[(100, 200, 10)]] * 3 + [[], [(100, 200, 30)]])[0][-1] == {2: 100}
    assert follow([[(100, 200, 10)]] * 3 + [[]] * REMEMBERED + [[(100, 200, 10)]])[0][-1] == {2: 100}


def test_a_newcomer_is_found_by_the_next_full_search():
    places, _ = follow([[(100, 200, 10)]] + [[(100, 200, 10), (500, 300, 20)]] * SEARCH_EVERY)
    assert places[-1] == {1: 100, 2: 500}


def test_dropped_frames_allow_a_longer_step():
    frames = [[(100 + 150 * i, 200, 10)] for i in range(3)]
    assert [list(place) for place in follow(frames, dropped=5)[0]] == [[1], [1], [1]]
    assert [list(place) for place in follow(frames)[0]] == [[1], [2], [3]]
