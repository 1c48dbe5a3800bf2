defaults:
  recordings:
    table: null
    epochs: null
    reject: {}
    events: {}
    epoch_window: [-0.2, 0.8]
    ids_from: metadata
    forward: null
    subjects_dir: null
    betas: null
    volumes: null
    mask: null
    atlas: null
    atlas_labels: null
    mesh: null
    pool_participants: null
    distinct_participants: false
    columns: {participant: participant, id: id, component: component, amplitude: amplitude}
    # In your own epochs, each is measured only if you give it channels, a label or dipoles.
    components:
      type I: {window: [0.064, 0.115], hemisphere: left}
      type II: {window: [0.14, 0.2], hemisphere: left}
      N400m: {window: [0.3, 0.4], hemisphere: left}
      right type I: {window: [0.064, 0.115], hemisphere: right, primary: false}
      right type II: {window: [0.185, 0.22], hemisphere: right, primary: false}
      right N400m: {window: [0.3, 0.4], hemisphere: right, primary: false}
    sources: {grade: 3, window: [0, 0.48], step: 0.03}
    simulation: {participants: 15, missing: 0.03, means: {}}
    brain_score:
      hold_out: participant and stimuli
      test_share: 0.4
      penalties: [0.1, 1, 10, 100, 1000]
      threshold: 4
      permutations: 256

tiny:
  recordings:
    sources: {grade: 2, step: 0.06}
    simulation: {participants: 4}
    brain_score: {permutations: 20}

paper:
  recordings:
    sources: {step: 0.01}
    brain_score:
      penalties: [0.01, 0.1, 1, 10, 100, 1000, 10000]
      permutations: 1024
