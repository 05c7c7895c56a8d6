"""These modules write a model's card, draw its pictures, and push it to the Hub."""
