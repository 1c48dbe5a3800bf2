defaults:
  seed: 0
  language: fi
  data_dir: resources/downloads
