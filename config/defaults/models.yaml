defaults:
  model:
    reads: true
    pretrained: true
    kind: vgg
    channels: 1
    blocks: 5
    widths: [8, 16, 32, 64, 160, 160]
    convolutions: [1, 1, 2, 2, 2, 2]
    hidden_layers: 2
    hidden_width: 512
    dropout: 0
    batch_norm: true
    unit_noise: 0.3
    initialization: fan_in
    vocabulary: 10000
    vocabulary_choice: frequent
    frequency_power: 0.2
    pixel_noise: 25
    recipe: fast_long
    shuffle: 0
    vary_start: true
    shrink: 2
    resting: 0
    steps: 4
    feedforward: 0.4
    feedback: 0.1
    correction: 0.1
    factory: null
    layers: []
    mixed_case: false
    sizes: null
    rotation: null
    shift: 0
  models:
    illiterate: {reads: false, unit_noise: 0}
    small_no_noise: {vocabulary: 250, frequency_power: 0, unit_noise: 0}
    small: {vocabulary: 250, frequency_power: 0}
    medium: {vocabulary: 1000, frequency_power: 0}
    large: {frequency_power: 0}
    final: {}
  sweeps:
    noise_and_norm: {base: small, vary: {batch_norm: [false, true], unit_noise: [0, 0.3]}}
    pretraining: {vary: {reads: [false, true], pretrained: [false, true]}}
    shuffle: {vary: {shuffle: [0, 1, 2, 3, 4]}}
    blocks: {vary: {blocks: [4, 5, 6]}}
    hidden_layers: {vary: {hidden_layers: [1, 2, 3]}}
    hidden_width: {vary: {hidden_width: [256, 512, 1024]}}
    unit_noise: {vary: {unit_noise: [0.1, 0.3, 0.5]}}
    vocabulary: {vary: {vocabulary: [250, 1000, 10000]}}
    frequency_power: {vary: {frequency_power: [0, 0.2]}}

tiny:
  model:
    widths: [4, 8, 16, 16, 32, 32]
    hidden_width: 64
    unit_noise: 0.1
    vocabulary: 60
    vocabulary_choice: sample
    pixel_noise: 20
    recipe: fast
    shrink: 1
  models:
    small_no_noise: {vocabulary: 30}
    small: {vocabulary: 30}
    medium: {vocabulary: 40}
  sweeps:
    noise_and_norm: {vary: {unit_noise: [0, 0.1]}}
    shuffle: {vary: {shuffle: [0, 1]}}
    blocks: {vary: {blocks: [4, 5]}}
    hidden_layers: {vary: {hidden_layers: [2, 3]}}
    hidden_width: {vary: {hidden_width: [32, 64]}}
    unit_noise: {vary: {unit_noise: [0.1, 0.3]}}
    vocabulary: {vary: {vocabulary: [30, 60]}}

paper:
  model:
    channels: 3
    pixel_noise: 0
    widths: [64, 128, 256, 512, 512, 512]
    hidden_width: 4096
    dropout: 0.5
    unit_noise: 0.1
    vocabulary_choice: sample
    recipe: paper
    shrink: 1
    initialization: fan_out
  sweeps:
    noise_and_norm: {vary: {unit_noise: [0, 0.1]}}
    shuffle: {vary: {shuffle: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}}
    hidden_width: {vary: {hidden_width: [1024, 2048, 4096, 8192]}}
    vocabulary: {vary: {vocabulary: [250, 1000, 5000, 10000]}}
    unit_noise: {vary: {unit_noise: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5]}}
    frequency_power: {vary: {frequency_power: [0.01, 0.1, 0.2, 0.3, 0.4, 0.5]}}
