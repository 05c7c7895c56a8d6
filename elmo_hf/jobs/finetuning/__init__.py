"""This job trains a task's head on ELMo."""
