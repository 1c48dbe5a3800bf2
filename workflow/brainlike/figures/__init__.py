"""Plotting code shared by all studies, and the preview of the stimuli."""
