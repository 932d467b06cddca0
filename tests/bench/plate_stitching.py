"""Our stitching against supervision's InferenceSlicer: python tests/bench/plate_stitching.py [HOLES ...]

Needs `pip install supervision`. Both get the same network, tile size, overlap and decoding.
The network's own time is taken off. The slicer suppresses in each tile first, without
which its table of all pairs does not fit in memory.
"""

import sys
import time

import cv2
import numpy as np
import supervision as sv

from edge.engine.model_folder import ModelFolder
from edge.instruments.plate import detector as ours
from edge.vision.boxes import ious
from edge.vision.tiles import tiles
from edge_export.plate.scenes import close_up

SIZE = (6240, 4160)


class Timed:
    def __init__(self, network):
        self.network, self.seconds = network, 0.0

    def run(self, pixels):
        start = time.process_time()
        outputs = self.network.run(pixels)
        self.seconds += time.process_time() - start
        return outputs


def errors(found, truth):
    """Missed marks, and finds that are false or double."""
    best = [ious(part, truth) for part in np.array_split(found, len(found) // 200 + 1)]
    hit = {int(row.argmax()) for part in best for row in part if row.max() > 0.3}
    return len(truth) - len(hit), len(found) - len(hit)


def main(counts):
    cv2.setNumThreads(1)
    folder = ModelFolder.open("plate")
    settings, detector = folder.settings(ours.DetectorSettings), ours.Detector(folder, None, 1, None)
    detector.network = network = Timed(detector.network)

    def on_tile(tile):
        boxes, scores, _ = ours.proposals(
            network.run(np.ascontiguousarray(tile)[None]), settings.anchors, settings.min_score
        )
        return sv.Detections(boxes, confidence=scores, class_id=np.zeros(len(boxes), int)).with_nms(0.35)

    def stitched(photo):
        marks = detector.look(photo, (0, 0, *SIZE)).marks
        return marks.boxes[marks.scores >= settings.min_score]

    side = tiles((0, 0, *SIZE), ours.TILE_PX, ours.OVERLAP_PX, ours.GRAIN_PX)[0].bounds[2:]
    slicer = sv.InferenceSlicer(on_tile, side, ours.OVERLAP_PX, iou_threshold=0.35)
    print("| Marks | Way | Around the network, s | Network, s | Missed | False or double |")
    for count in counts:
        photo, marks = close_up(np.random.default_rng(0), SIZE, count, largest_px=200 if count < 1000 else 40)
        truth, runs = np.array([mark.box for mark in marks]), {"ours": [], "slicer": []}
        for _ in range(2):
            for name, way in ("ours", stitched), ("slicer", lambda image: slicer(image).xyxy):
                network.seconds, start = 0.0, time.process_time()
                found = way(photo)
                runs[name].append((time.process_time() - start - network.seconds, network.seconds, found))
        for name, results in runs.items():
            around, inside, found = min(results, key=lambda result: result[0])
            missed, false = errors(found, truth)
            print(f"| {len(truth)} | {name} | {around:.3f} | {inside:.2f} | {missed} | {false} |", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [250, 10_000])
