"""Does an entity's score say how often it is right? calibration.py LABELLED [MODEL]"""

import sys

import numpy as np
from environments import HERE

import elmo_hf

sys.path.append(str(HERE.parent / "scripts"))
from calibrate import scores_and_truths

EDGES = [0, 0.5, 0.7, 0.9, 0.99, 1]

data, tagger = elmo_hf.read_labelled(sys.argv[1]), elmo_hf.load_tagger(*sys.argv[2:])
scores, right = scores_and_truths(tagger, data)
bands, error = np.digitize(scores, EDGES[1:-1]), 0.0
for band in np.unique(bands):
    inside = bands == band
    said, true = scores[inside].mean(), right[inside].mean()
    error += inside.mean() * abs(said - true)
    print(
        f"{EDGES[band]} to {EDGES[band + 1]}: {inside.sum()} entities, "
        f"mean score {said:.3f}, {true:.3f} right"
    )
print(f"expected calibration error {error:.3f}")
