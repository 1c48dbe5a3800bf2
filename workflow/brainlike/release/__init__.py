"""Readers for the data release of van Vliet et al. 2025 (OSF project nu2ep)."""
