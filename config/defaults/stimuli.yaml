defaults:
  canvas: {width: 192, height: 64, zoom: 1, background: 105, ink: 0}
  lexicon:
    table: null
    columns: {word: word, frequency: frequency}
    size: 100000
    shortest: 3
    longest: 9
    letter_case: upper
    alphabet: null
    fonts: []
  stimuli:
    table: null
    columns: {id: id, text: text, condition: condition, image: image}
    conditions: null
    contrasts: null
    word_conditions: null
    noisy_conditions: [noisy word]
    pixel_noise: 90
    font: null
    capital_height: 18
    adapt_pictures: true
    per_condition: 112
    lengths: [7, 8]
  probes:
    most_stimuli: 10000
    length: 8

tiny:
  canvas: {width: 96, height: 24, zoom: 0.5}
  lexicon: {size: 5000}
  stimuli: {per_condition: 12}
  probes: {most_stimuli: 60}

paper:
  canvas: {width: 224, height: 224}
