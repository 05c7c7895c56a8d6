"""This package reads users' text, and writes results safely."""
