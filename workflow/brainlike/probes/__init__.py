"""Manipulations of a model's input, and their correlations with its layers' activity."""
