defaults:
  behaviour:
    dataset: flp
    table: null
    columns: {item: item, rt: rt, err: err, lexicality: lexicality}
    language: null
    vocabulary: null
    frequency_power: 0.2
    resamples: 2000

tiny:
  behaviour: {dataset: simulated, resamples: 200}
