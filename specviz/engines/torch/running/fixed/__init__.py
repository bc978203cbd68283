"""One pass of fixed shapes over a preallocated cache. It never reads a value, so a GPU can replay it."""
