"""PyTorch networks: architectures, layers, hooks and model files."""
