defaults:
  compare:
    models: null
    over_time: [final]
    time_step: 0.02
    permutations: 1024
    rsa_stimuli: 1000
    variants: [batch_norm, mean, noise_seed]

tiny:
  compare: {time_step: 0.05, permutations: 32}
