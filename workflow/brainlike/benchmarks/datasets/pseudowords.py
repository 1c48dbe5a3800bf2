"""Reaction times to pseudowords in the French Lexicon Project (Ferrand et al. 2010)."""

from collections.abc import Mapping

from brainlike.benchmarks.datasets.lexical_decision import LexicalDecision


class Pseudowords(LexicalDecision):
    title = "French pseudowords (FLP)"
    thresholds: Mapping[str, float] = {"r": 0.45}
    pseudowords = True
