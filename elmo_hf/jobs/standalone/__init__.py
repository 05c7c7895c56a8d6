"""These modules export a folder that runs without torch, Transformers or this package."""
