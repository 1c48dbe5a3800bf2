defaults:
  trace:
    datasets: [digits]
    own: {}
    bottlenecks: [2, 5, 15, 50, 150, 256]
    truncations: [0.5, 0.9, 0.95, 0.98]
    truncation_bottleneck: 2
    resamplings: 10
    folds: 4
    readout_samples: 2000
    classifier_weight: 0.01
    kl_weight: 1.0
    recipe: {hidden: 256, epochs: 100, max_steps: 800, batch_size: 64, learning_rate: 0.003}

tiny:
  trace:
    bottlenecks: [2, 8]
    truncations: [0.98]
    resamplings: 2
    folds: 2
    readout_samples: 200
    recipe: {hidden: 16, max_steps: 30, learning_rate: 0.02}

paper:
  trace:
    datasets: [mnist, fashion-mnist, haxby]
    bottlenecks: [2, 3, 5, 10, 15, 25, 50, 100, 150, 250, 300, 500, 784]
    truncations: [0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.98]
    resamplings: 50
    folds: 12
    readout_samples: 60000
    recipe: {hidden: 1000, epochs: 300, max_steps: 100000, batch_size: 256, learning_rate: 0.001}
