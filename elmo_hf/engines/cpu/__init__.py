"""The CPU has two engines: `Inference`, on our kernels or on torch's, and `Training`."""
