"""This task finds the predicates of a sentence, and who did what to whom for each."""
