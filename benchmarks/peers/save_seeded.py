"""Save a model with seeded weights, by any version of elmo-hf: save_seeded.py CONFIG FOLDER"""

import json
import sys

import torch

from elmo_hf import ElmoConfig, ElmoModel, ElmoTokenizer

torch.manual_seed(0)
ElmoModel(ElmoConfig(**json.loads(sys.argv[1]))).save_pretrained(sys.argv[2])
ElmoTokenizer().save_pretrained(sys.argv[2])
