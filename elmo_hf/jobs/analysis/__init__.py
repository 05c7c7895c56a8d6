"""Several tasks analyse a document together, from one pass of the biLM."""
