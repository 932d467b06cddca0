"""python tests/bench/impact_speed.py rectangles|frames|memory [MODEL]: one thread, decoding aside."""

import resource
import sys
import time
from itertools import chain, cycle, islice

import cv2
import numpy as np

from edge._impact import patches
from edge.instruments.impact.instrument import Impact
from edge.records import Frame
from edge_export.impact.films import Burst, Film, drawn_view

FPS = 30


def seconds(work, *arguments):
    start = time.thread_time()
    work(*arguments)
    return time.thread_time() - start


def patches_by_opencv(soft, threshold, least_area, gap):
    """By outlines, which is less exact about areas than labelling the pixels, but several times as fast."""
    marked = cv2.threshold(soft, threshold, 255, cv2.THRESH_BINARY)[1]
    outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    kept = [outline for outline in outlines if cv2.contourArea(outline) >= least_area]
    cv2.drawContours(marked, [o for o in outlines if cv2.contourArea(o) < least_area], -1, 0, cv2.FILLED)
    left, top, width, height = cv2.boundingRect(np.vstack(kept))
    grown = cv2.dilate(marked[top : top + height, left : left + width], np.ones((gap + 1,) * 2, np.uint8))
    found = []
    for group in cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]:
        points = np.vstack([o for o in kept if cv2.pointPolygonTest(group, o[0, 0].tolist(), False) >= 0])
        found.append((cv2.boundingRect(points), cv2.minAreaRect(points)))
    return found


def rectangles(_):
    rng = np.random.default_rng(0)
    for width, height in (256, 256), (512, 512), (1920, 1080), (3840, 2160):
        scene = np.zeros((height, width, 3), np.uint8)
        bursts = [
            Burst(0, (width * place, height * 0.8), width / 7, False, seed)
            for seed, place in enumerate((0.3, 0.7))
        ]
        soft = cv2.blur(np.any([burst.draw(scene, 0) for burst in bursts], 0).astype(np.uint8) * 255, (5, 5))
        soft[:, width * 3 // 10 :][:, :5] = 0
        soft[rng.integers(height, size=20), rng.integers(width, size=20)] = 255
        times = [[seconds(way, soft, 127, 12, 12) for way in (patches, patches_by_opencv)] for _ in range(25)]
        ours, theirs = np.median(times, 0) * 1e3
        print(f"{width}x{height}: {ours:.3f} ms, OpenCV {theirs:.3f} ms, {theirs / ours:.1f}x")


def pushed(impact, images):
    spent, events = 0.0, 0
    for count, image in enumerate(images, 1):
        start = time.thread_time()
        records = impact.push(Frame(image=image, elapsed_s=count / FPS))
        spent += time.thread_time() - start
        events += sum(len(record.findings) for record in records)
    events += sum(len(record.findings) for record in impact.flush())
    return f"{count / spent:.0f} frames a second, {events} events"


def frames(model):
    impact, view = Impact(model), drawn_view(np.random.default_rng(3), (1920, 1080))
    quiet = list(Film(view, 30))
    pushed(impact, quiet)
    print("quiet:", pushed(impact, islice(cycle(quiet), 600)))
    print("shaking:", pushed(impact, Film(view, 60, shake_px=1.5)))
    print("with a plume:", pushed(impact, Film(view, 90, [Burst(1, (900, 800), 60)])))
    for size in (640, 480), (1920, 1080), (3840, 2160):
        *_, still = Film(cv2.resize(view, size), 1, [Burst(0, (size[0] / 2, size[1] * 0.8), 40)])
        least = min(seconds(impact.measure, still) for _ in range(3))
        print(f"a {size[0]}x{size[1]} still: {least * 1e3:.0f} ms")


def memory(model):
    """An hour at 640x360, with an event every minute."""
    impact, view = (
        Impact(model, on_event=lambda evidence: None),
        drawn_view(np.random.default_rng(3), (640, 360)),
    )
    quiet, event = list(Film(view, 20)), list(Film(view, 40, [Burst(5, (300, 280), 30)]))
    events = 0
    for minute in range(60):
        for index, image in enumerate(islice(chain(event, cycle(quiet)), 60 * FPS)):
            records = impact.push(Frame(image=image, elapsed_s=minute * 60 + index / FPS))
            events += sum(len(record.findings) for record in records)
        if minute in (0, 4, 29, 59):
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"after {minute + 1} minutes: {events} events, {peak_mb:.1f} MB at most")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    {"rectangles": rectangles, "frames": frames, "memory": memory}[sys.argv[1]]((*sys.argv, None)[2])
