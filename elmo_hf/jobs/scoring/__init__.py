"""This package measures how probable a language model finds a text."""
