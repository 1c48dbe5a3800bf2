"""The task-relevant autoencoder, TRACE (Orouji et al. 2025), and its baselines."""
