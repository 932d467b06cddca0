"""The paper's experiment on rendered targets: recognition and centre error by size and tilt.

python tests/bench/rings_experiment.py [--without-perceptual MODEL]
"""

import argparse
from functools import partial

import cv2
import numpy as np

from edge import Rings, SuperResolution
from edge.instruments.rings.families import named
from edge_export.rings.scoring import count
from edge_export.rings.targets import grid_shot

DOTS_PX, TILTS_DEG = (3, 4, 6, 8), (0, 30, 45, 60, 75)


def table(methods, shots):
    """A method is an instrument, and what enlarges the whole picture in front of it."""
    print(f"| Dot, px | Tilt | {' | '.join(methods)} |\n{'|---' * (len(methods) + 2)}|")
    totals = np.zeros((len(methods), 2))
    for (dot, tilt), these in shots.items():
        counts = [count(rings, these, enlarge) for rings, enlarge in methods.values()]
        totals += [(c.decoded / len(shots), len(c.wrong) + len(c.false)) for c in counts]
        cells = (f"{c.decoded:.0%}" + (f", {c.centre_px:.3f}" if c.errors_px else "") for c in counts)
        print(f"| {dot} | {tilt} | {' | '.join(cells)} |")
    print(f"| All | | {' | '.join(f'{share:.1%}, {wrong:.0f} wrong' for share, wrong in totals)} |\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-perceptual", metavar="MODEL", help="a model trained on L1 alone")
    models = {"Network": None, "L1 alone": parser.parse_args().without_perceptual}
    models = {name: model for name, model in models.items() if model or name == "Network"}
    cv2.setNumThreads(1)
    rng, family = np.random.default_rng(2027), named("schneider12")
    shots = {
        (dot, tilt): [grid_shot(rng, family, dot / 2, tilt, greys) for greys in ((190, 50), (50, 190))]
        for dot in DOTS_PX
        for tilt in TILTS_DEG
    }
    plain = Rings(upscale="none")
    bicubic = partial(cv2.resize, dsize=None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    print("Only doubtful patches are enlarged, as `edge rings` does it:\n")
    on_patches = {"None": (plain, None), "Bicubic": (Rings(upscale="bicubic"), None)}
    on_patches |= {name: (Rings(model=model), None) for name, model in models.items()}
    table(on_patches | {f"x{scale}": (Rings(scale=scale), None) for scale in (3, 4)}, shots)
    print("The whole picture is enlarged in front of the decoder, as in the paper:\n")
    in_front = {name: (plain, SuperResolution(model=model)) for name, model in models.items()}
    table({"Bicubic": (plain, bicubic)} | in_front, shots)


if __name__ == "__main__":
    main()
