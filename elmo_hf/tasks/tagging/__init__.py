"""This task gives each word a label, for named entities, parts of speech and the like."""
