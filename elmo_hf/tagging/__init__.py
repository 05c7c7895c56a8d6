"""Tagging words: labelled files, fine-tuning, evaluation and raw text."""
