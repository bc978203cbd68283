"""The fast path on a CPU: packed weights, and a traced step over a preallocated cache."""
