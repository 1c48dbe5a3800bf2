"""Download the manifest's files into `data_dir`, and verify existing ones."""
