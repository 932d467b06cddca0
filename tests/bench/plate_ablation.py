"""The paper's comparison at `edge` size: python tests/bench/plate_ablation.py DATA [STEPS [CROPS]]

Each network gets the same crops in the same order for the same number of steps, and is scored in float on
simulated crops that it has not seen. The rates are at the score that makes their sum least.
"""

import sys
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from short_runs import trained

from edge.instruments.plate.detector import proposals
from edge.vision.boxes import Detections, ious, suppress
from edge.vision.scoring import Tally
from edge_export.plate import steps
from edge_export.plate.crops import ANCHORS_PX
from edge_export.plate.loss import FOCUS, loss
from edge_export.plate.net import PlateNet

RUNS = [("cbam", "focal"), ("none", "focal"), ("se", "focal"), ("cbam", "cross-entropy")]
BATCH = 4


@torch.no_grad()
def score(model, pictures):
    tallies = Tally(), Tally()
    for start in range(0, len(pictures), BATCH):
        batch = pictures[start : start + BATCH]
        maps = [x.numpy() for x in model(torch.from_numpy(np.stack([p[0] for p in batch])))]
        for index, (_, truth, classes, unsure, _) in enumerate(batch):
            boxes, scores, shares = proposals([x[index : index + 1] for x in maps], ANCHORS_PX, 0.05)
            found = suppress(Detections(boxes, scores, shares.argmax(axis=1)), 0.35)
            found = found[ious(found.boxes, unsure).max(axis=1, initial=0) < 0.3]
            for label, tally in enumerate(tallies):
                chosen = found[found.classes == label]
                tally.add(chosen.boxes, chosen.scores, truth[classes == label])
    holes, dents = tallies
    hits, false = min(map(holes.counts, np.arange(0.05, 1, 0.05)), key=lambda pair: pair[1] - pair[0])
    return holes.average_precision(), dents.average_precision(), 1 - hits / holes.truths, false / holes.truths


def main(data, count="600", crops="1500"):
    cv2.setNumThreads(1)
    maker = steps.crops(steps.Options(0.5), Path(data))
    drawn = list(islice(maker.samples(np.random.default_rng(1)), int(crops)))
    held_out = list(islice(maker.pictures(np.random.default_rng(2)), int(crops) // 5))
    print(f"{count} steps of {BATCH} from {crops} crops; {sum(len(p[1]) for p in held_out)} marks held out")
    print("| Attention | Loss | Holes AP50 | Dents AP50 | Miss rate | False rate |")
    for attention, kind in RUNS:
        model = trained(
            partial(PlateNet, "edge", attention), partial(loss, focus=FOCUS[kind]), drawn, int(count), BATCH
        )
        print(
            "|", " | ".join([attention, kind, *(f"{x:.3f}" for x in score(model, held_out))]), "|", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
