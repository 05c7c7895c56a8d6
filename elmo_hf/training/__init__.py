"""What training runs share: the optimiser, checkpoints, the layer cache and progress."""
