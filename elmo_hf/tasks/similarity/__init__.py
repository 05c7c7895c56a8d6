"""A sentence encoder gives each text a vector, which is near those of texts that mean the same."""
