"""Shared infrastructure: config schema, steps, file I/O, the model store and verdicts."""
