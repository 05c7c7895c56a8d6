"""Training a task's head on ELMo, and scoring it."""
