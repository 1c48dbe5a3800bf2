defaults:
  resources:
    training: {memory_gb: 6, minutes: 60}
    measuring: {memory_gb: 8, minutes: 30}
    recordings: {memory_gb: 8, minutes: 60}

tiny:
  resources:
    training: {memory_gb: 4, minutes: 10}
    measuring: {memory_gb: 4, minutes: 10}
    recordings: {memory_gb: 4, minutes: 10}

paper:
  resources:
    training: {memory_gb: 32, minutes: 480}
    measuring: {memory_gb: 32, minutes: 120}
    recordings: {memory_gb: 32, minutes: 240}
