"""The reading study of van Vliet et al. 2025."""
