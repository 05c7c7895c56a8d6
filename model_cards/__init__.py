"""The cards of the bundled models, and the template for every other."""
