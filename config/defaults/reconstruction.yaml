defaults:
  reconstruction:
    parts: [spikes, population, images, movies]
    examples: published
    spikes:
      stimulus: null
      counts: null
      times: null
      opposite: null
      bin_seconds: null
      window_seconds: 0.1
      test_share: 0.2
    population:
      stimulus: null
      counts: null
      times: null
      bin_seconds: null
      samples_last: false
      window_seconds: 0.17
      test_share: 0.2
      video: null
      size: 32
      cells: 177
    images:
      stimulus: null
      responses: null
      mask: null
      samples_last: false
      library: null
      shapes: 100000
      folds: 10
      voxels: 300
      top: 30
      ridge_penalty: null
    movies:
      video: null
      responses: simulated
      mask: null
      samples_last: false
      scan_seconds: 1
      array_frame_rate: 15
      library: []
      training_in_library: false
      example_clips: 1200
      example_library_clips: 3000
      test_share: 0.2
      size: 96
      frame_rate: 15
      spatial_frequencies: [2, 4, 8, 16, 32]
      temporal_frequencies: [0, 2, 4]
      delay_seconds: [3, 4, 5, 6]
      voxels: 500
      top: 30

tiny:
  reconstruction:
    examples: simulated
    population: {size: 12, cells: 32, window_seconds: 0.06}
    images: {shapes: 500, voxels: 40, top: 10}
    movies:
      example_clips: 150
      example_library_clips: 100
      size: 16
      frame_rate: 8
      spatial_frequencies: [2, 4, 8]
      voxels: 40
      top: 5

paper:
  reconstruction:
    images: {shapes: 1000000}
    movies: {example_clips: 7740, example_library_clips: 100000, test_share: 0.07, voxels: 2000}
