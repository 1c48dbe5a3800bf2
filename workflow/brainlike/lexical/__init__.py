"""The lexical reader: a convolutional letter detector that feeds a lexicon."""
