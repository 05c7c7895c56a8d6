"""Training a biLM on plain text. `elmo-hf pretrain` is the public way in."""
