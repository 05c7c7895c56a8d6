"""These modules load a model, choose its device, and cut its input into sentences and batches."""
