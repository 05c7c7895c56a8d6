"""This package holds the fine-tuning loop, the optimiser, checkpoints and the layer cache."""
