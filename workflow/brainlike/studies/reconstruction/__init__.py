"""Stimulus reconstruction from spikes and fMRI."""
