dataset: coat
protocol: [holdout, paper]
seeds: 5
models:
  [recrec-i, recrec-f, recrec-i-paper, recrec-f-paper, recrec-lightgcn, recrec-average, recrec-no-exposure,
   popularity, mf, wmf, expomf, rel-mf, cjmf, biser, ease]

# With 237 users to score, a wide search mostly picks noise. These narrower ranges come from cross-validation
# on the training ratings, and are the same for every model that has the setting.
settings:
  recrec-i: &narrow
    dimension: 128
    regularization: {low: 0.15, high: 0.6}
    nonclick_ratio: {low: 1, high: 8}
  recrec-f: *narrow
  recrec-no-exposure: *narrow
  wmf: *narrow
  rel-mf: *narrow
  recrec-average: {<<: *narrow, dimension: 48} # for each of its four fits
  recrec-lightgcn: {dimension: 128, nonclick_ratio: {low: 1, high: 8}}
  mf: {dimension: 128}

environment:
  # A user leaves when an item's reward column is within 6 of any of the last 7 items'.
  exit: {by: distance, window: 7, tolerance: 0, distance: 6}
