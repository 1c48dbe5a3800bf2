"""The page that gathers claims, figures, methods and provenance."""
