"""Config validation and DAG inputs, computed before any job runs and without torch."""
