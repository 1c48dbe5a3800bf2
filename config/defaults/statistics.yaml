defaults:
  statistics:
    alpha: 0.05
    min_accuracy: 0.9
    random_items: true
    paired: false
    groups: []
    spillover: null
