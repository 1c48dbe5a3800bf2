"""Human data sets, each with its metric, split and noise ceiling. They score activations."""
