"""These modules put ELMo into other libraries. Each needs the extra of its own name."""
