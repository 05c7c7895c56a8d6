"""This package trains a bidirectional language model on plain text."""
