from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from edge.records import Finding
from edge_export.evaluation import evaluate_boxes
from edge_export.plate.scores import class_of
from edge_export.sets.examples import Example, Shape


def as_coco(pictures):
    coco = COCO()
    rows = [(image, row) for image, picture in enumerate(pictures) for row in picture.tolist()]
    coco.dataset = {
        "images": [{"id": image} for image in range(len(pictures))],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": number, "image_id": image, "category_id": 1, "bbox": box, "area": box[2] * box[3]}
            | {"iscrowd": 0, "score": score}
            for number, (image, (*box, score)) in enumerate(rows, 1)
        ],
    }
    coco.createIndex()
    return coco


def test_ap50_equals_that_of_pycocotools_with_its_cap_raised():
    rng = np.random.default_rng(0)
    truths = [rng.uniform((0, 0, 6, 6, 0), (2000, 2000, 60, 60, 1), (250, 5)) for _ in range(2)]
    finds = [np.vstack([truth[20:], truth[:60]]) + rng.uniform(0, 4, (290, 5)) for truth in truths]
    peer = COCOeval(as_coco(truths), as_coco(finds), "bbox")
    peer.params.maxDets, peer.params.iouThrs = [1000], [0.5]
    # It samples the curve, so it is asked for every recall that can be reached.
    peer.params.recThrs = (np.arange(500) + 0.5) / 500
    peer.evaluate()
    peer.accumulate()

    def corners(row):
        return np.array([row[:2], row[:2] + row[2:4]])

    results = [
        (
            Example(Path("plate.jpg"), (2100, 2100), [Shape("hole", [corners(row)]) for row in truth]),
            [Finding(x=0, y=0, box=corners(row).ravel() - 0.5, score=row[4], label="small") for row in found],
        )
        for truth, found in zip(truths, finds, strict=True)
    ]
    ap50 = evaluate_boxes(results, 0.5, ["hole"], class_of).scores["ap50"]
    assert 0.3 < ap50 < 0.9
    assert ap50 == pytest.approx(peer.eval["precision"][0, :, 0, 0, 0].mean(), abs=1e-9)
