"""Training of readers. Requires only PyTorch, NumPy and Pillow."""
