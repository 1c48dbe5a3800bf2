defaults:
  story:
    dataset: alice
    scans: null
    book: null
    words: null
    columns: {word: word, onset: onset, offset: offset}
    regions: []
    repetition_time: null
    first_scan: 0
    mask: null
    atlas: aal
    atlas_labels: null
    shown: null
    vocabulary: 5000
    seeds: 3
    network: {size: 50, sequence: 32, batch: 16, learning_rate: 0.01, dropout: 0.3, epochs: 30}
    window: 32
    windows: [1, 2, 4, 8, 16, 64]
    mapping:
      penalty: 1
      folds: 10
      shuffle: false
      gap: 10
      high_pass: 128
      centre: true
      settle: 12
      delay: null
      shifts: 99
    language_model: null
    metric: r

tiny:
  story:
    dataset: simulated
    seeds: 1
    network: {size: 12, sequence: 8, learning_rate: 0.03, dropout: 0, epochs: 6}
    window: 8
    windows: [1]
    mapping: {folds: 5, shifts: 24}

# The laptop's network is already the paper's.
paper:
  story:
    vocabulary: 20000
    seeds: 10
    network: {learning_rate: 0.003, epochs: 200}
    windows: [1, 2, 4, 8, 16, 64, 128]
    mapping: {shifts: 199}
