# The paper's `final` from random weights with the fast recipe. performance/gpu.py sets its length.
scale: paper
model: {pretrained: false, recipe: fast, dropout: 0}
models: {illiterate: null, small_no_noise: null, small: null, medium: null, large: null}
sweeps: {noise_and_norm: null}
training:
  device: cuda
  recipes:
    # Each block that freezes would cost another compilation.
    fast: {freeze: []}
