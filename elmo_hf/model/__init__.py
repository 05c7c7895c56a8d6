"""This folder is all the source of a saved model: its config, tokenizer, biLM, mix and heads."""
