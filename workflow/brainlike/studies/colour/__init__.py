"""Colour selectivity of the units of an image network."""
