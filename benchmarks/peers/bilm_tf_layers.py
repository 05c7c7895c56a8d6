"""Save bilm-tf's layers, and its graph's variables as a TensorFlow Hub module keeps them.

Runs on Python 3.7: bilm_tf_layers.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from bilm import Batcher, BidirectionalLanguageModel

folder = Path(sys.argv[1])
sentences = json.loads((folder / "sentences.json").read_text())
ids = tf.placeholder("int32", (None, None, 50))
model = BidirectionalLanguageModel(str(folder / "options.json"), str(folder / "weights.hdf5"))
layers = model(ids)["lm_embeddings"]
with tf.variable_scope("aggregation"):
    tf.get_variable("weights", [3])
    tf.get_variable("scaling", [])

(folder / "module" / "variables").mkdir(parents=True)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    tf.train.Saver().save(
        session, str(folder / "module/variables/variables"), write_meta_graph=False
    )
    batch = Batcher(str(folder / "vocab.txt"), 50).batch_sentences(sentences)
    np.save(str(folder / "layers.npy"), session.run(layers, {ids: batch}))
