"""Turn text into vectors: `load` gives them in Python, and `embed_file` writes them to a file."""
