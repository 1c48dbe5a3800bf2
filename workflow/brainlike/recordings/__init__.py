"""Simulate and read MEG and EEG recordings, and reduce them to components and sources."""
