"""The fast path for a CPU: `Inference` with our kernels or with torch's, and `Training`."""
