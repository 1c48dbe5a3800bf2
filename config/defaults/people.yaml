defaults:
  people:
    datasets:
      [lexical_decision, pseudowords, megalex, english_words, form_priming, lindborg, letter_similarity, meg]
    decisions: {}
    models: null
    readers: {}
    presets:
      varied: &varied
        reads: true
        pretrained: false
        channels: 1
        shrink: 2
        blocks: 5
        widths: [8, 16, 32, 64, 96]
        convolutions: [1, 1, 2, 2, 2]
        hidden_layers: 3
        hidden_width: 512
        dropout: 0.4
        batch_norm: true
        unit_noise: 0.1
        resting: 4
        vocabulary: 5000
        vocabulary_choice: frequent
        frequency_power: 0.2
        mixed_case: true
        shift: 6
        sizes: [26, 32]
        rotation: 2
        pixel_noise: 7
        recipe: three_cases
      recurrent:
        <<: *varied
        kind: recurrent
        widths: [8, 16, 32, 64, 160]
        hidden_layers: 2
        hidden_width: 384
        dropout: 0.1
        pixel_noise: 5
        recipe: three_cases_fast
      predictive: {kind: predictive}
    stored: {}
    tables: {}
    lexical_reader:
      vocabulary: 60000
      detector:
        alphabet: abcdefghijklmnopqrstuvwxyzàáâãäåæçèéêëìíîïñòóôõöøùúûüÿœšžß
        widths: [16, 24, 48, 128, 128]
        images: 72000
        batch_size: 24
        learning_rate: 0.02
        sizes: [24, 36]
        pixel_noise: 15
    shipped_scores: null
    seeds: 3
    candidate: null
    half: untouched
    most_items: 4000
    resamples: 1000

tiny:
  people:
    presets:
      varied: &small {shrink: 1, widths: [4, 8, 16, 16, 32], hidden_width: 64, vocabulary: 60, recipe: fast}
      recurrent: *small
    lexical_reader:
      vocabulary: 500
      detector: {widths: [8, 16, 16, 32, 32], images: 1600, batch_size: 16}
    seeds: 1
    most_items: 40
    resamples: 100
