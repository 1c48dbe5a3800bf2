defaults:
  fidelity:
    model: {}
    seeds: 3
    ingredients:
      no_unit_noise: {label: no unit noise, model: {unit_noise: 0}}
      no_pixel_noise: {label: no pixel noise, model: {pixel_noise: 0}}
      no_frequency_scaling: {label: no frequency scaling, model: {frequency_power: 0}}
      small_vocabulary: {label: "1,000 words", model: {vocabulary: 1000}}
      sampled_vocabulary: {label: sampled vocabulary, model: {vocabulary_choice: sample}}
      running_batch_norm: {label: running batch norm, activity: {batch_norm: running}}
      no_pretraining: {label: no pretraining, model: {pretrained: false}}

tiny:
  fidelity:
    seeds: 2
    ingredients:
      small_vocabulary: {label: 40 words, model: {vocabulary: 40}}
