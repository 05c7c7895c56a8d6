"""This task finds the mentions of a document that refer to the same thing."""
