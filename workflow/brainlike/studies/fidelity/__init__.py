"""Ablations of the final model: which ingredient gives which of the three stages."""
