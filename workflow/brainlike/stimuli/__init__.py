"""Lexicons, fonts and the rendering of stimulus images."""
