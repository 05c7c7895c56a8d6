"""This task gives a text or a pair of texts a class, a set of labels or a number."""
