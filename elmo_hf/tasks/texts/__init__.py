"""Texts and pairs with their labels or scores are read here, for classifiers and encoders."""
