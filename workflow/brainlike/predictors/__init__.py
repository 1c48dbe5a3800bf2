"""Models without images: columns, tables, feature matrices and language models."""
