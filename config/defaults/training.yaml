defaults:
  training:
    device: auto
    precision: auto
    compile: false
    threads: 1
    checkpoint_seconds: 120
    test_images: 10000
    text: {sizes: [26, 32], rotation: 5, antialias: true}
    pretraining: {source: pictures, weights: null, spots: 200, recipe: pictures}
    recipes:
      faithful: &faithful
        method: sgd
        images: 64000
        images_per_word: 31
        least_images_if_uneven: 160000
        batch: 128
        rate: 0.03
        share_without_norm: 0.5
        output_boost: 4
        momentum: 0.9
        nesterov: true
        weight_decay: 0.003
        cool_down: 0.6
        grow_vocabulary: 0.15
        grow_variety: 0.45
        grow_dropout: 0.75
      plain:
        <<: *faithful
        images: 192000
        images_per_word: 93
        least_images_if_uneven: 480000
        rate: 0.01
        grow_vocabulary: 0
        grow_variety: 0
        grow_dropout: 0
      fast: &fast
        method: fast
        images: 50000
        images_per_word: 16
        batch: 256
        rate: 0.06
        share_without_norm: 0.3
        weight_decay: 0.12
        momentum: 0.83
        output_rate: 3.3
        output_decay: 0.23
        grow_vocabulary: 0.14
        grow_variety: 0.05
        grow_dropout: 0.75
        freeze: [0.3, 0.7, 0.85]
      fast_long: {<<: *fast, images: 50000, images_per_word: 22}
      three_cases: {<<: *faithful, images: 200000, weight_decay: 0.002}
      three_cases_fast: {<<: *fast, images: 150000}
      pictures: {method: fast, images: 25000, batch: 128, rate: 0.02, momentum: 0.85, output_rate: 2}
      paper: {method: sgd, images: 20000000, batch: 128, rate: 0.01, momentum: 0.9, weight_decay: 0.0001}
  activity:
    batch_norm: whole_set
    max_features: 100000
  networks: {}
  predictors: {}
  covariates: []
  only: null

tiny:
  training:
    test_images: 120
    text: {sizes: [26, 36], rotation: 5, antialias: false}
    pretraining: {spots: 10}
    recipes:
      faithful: {images: 1600, images_per_word: 0, least_images_if_uneven: 0, batch: 64}
      plain: {images: 1600, images_per_word: 0, least_images_if_uneven: 0, batch: 64}
      fast: {images: 1600, images_per_word: 0, batch: 64}
      fast_long: {images: 1600, images_per_word: 0, batch: 64}
      pictures: {images: 256, batch: 64}

paper:
  training:
    compile: true
    threads: 8
    checkpoint_seconds: 300
    test_images: 100000
    text: {sizes: [14, 32], rotation: 20}
    pretraining: {source: imagenet}
