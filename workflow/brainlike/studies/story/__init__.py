"""An LSTM language model against fMRI of a story (Qian, Qiu and Huang 2016)."""
