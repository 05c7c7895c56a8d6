"""Score the bundled sentence encoder on scored pairs, beside pooled vectors, TF-IDF and MiniLM."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import elmo_hf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="a table of two texts and a score")
    data = elmo_hf.read_texts(parser.parse_args().pairs, problem_type="regression")
    texts = [text for pair in data.texts for text in pair]
    torch.set_num_threads(1)
    elmo = elmo_hf.load(device="cpu")
    encoders = {
        "The bundled encoder": elmo_hf.load_encoder(device="cpu").encode,
        "The same in int8": elmo_hf.load_encoder(device="cpu", precision="int8").encode,
        "Pooled vectors": lambda x: np.stack(elmo.embed(x, "average", pooling="mean")),
        "TF-IDF": lambda x: TfidfVectorizer(dtype=np.float32).fit_transform(x).toarray(),
        "MiniLM": SentenceTransformer(
            "sentence-transformers/all-MiniLM-L6-v2", device="cpu"
        ).encode,
    }
    for name, encode in encoders.items():
        began = time.process_time()
        vectors = normalize(encode(texts))
        speed = len(texts) / (time.process_time() - began)
        score = spearmanr((vectors[0::2] * vectors[1::2]).sum(1), data.labels).statistic
        print(f"{name}: Spearman {100 * score:.1f}, {speed:,.0f} texts a second", flush=True)


if __name__ == "__main__":
    main()
