"""Fits of layers to brain responses, shared by the reading study, `compare` and `fidelity`."""
