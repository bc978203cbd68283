"""The fast path: streamed weights on a CPU, the fixed-shape pass everywhere, and the checks on both."""
