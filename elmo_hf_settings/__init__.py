"""This package declares the tasks, and the options of the jobs with their defaults.

It stands apart from `elmo_hf`, whose import takes seconds, so that `elmo-hf --help` is quick.
"""

MODEL, PRECISION, LAYERS = "bundled", "fp32", "all"
PRECISIONS = ("fp32", "int8", "fp16", "bf16")
LAYER_CHOICES = ("all", "top", "average", "sum", "concat", "mix")
POOLING_CHOICES = ("mean", "max")
DEVICE = "the device, such as cpu, cuda:1 or mps; by default a CUDA or Intel GPU, if there is one"
TOP_WORDS = 10  # that `likeliest_words` lists
