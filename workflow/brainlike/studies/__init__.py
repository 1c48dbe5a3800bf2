"""The studies beside the reading study. They share its parts and never import each other."""
