# Your own log: kedro run --env log --params source=FILE. docs/own-log.md explains the rest.
dataset: log
# reading: {user: visitor, item: sku, label: clicked}
# Each of these is a file: item_features, user_features, random_rows.

protocol: holdout # with random rows; without them it is `future` if the log has times, and else `logged`
# A model that the log cannot feed is left out, as auto and trending are without times.
models:
  [auto, recrec-i, recrec-f, recrec-informed, recrec-no-exposure, popularity, ease, trending, buy-again, walk, als]
search: {trials: 12, metric: ndcg_at_10}
cutoffs: [5, 10, 20]

# The same dimensions for every model.
settings:
  recrec-i: &sizes {dimension: [8, 16, 32, 64]}
  recrec-f: *sizes
  recrec-informed: *sizes
  recrec-no-exposure: *sizes
  mf: *sizes
  wmf: *sizes
  rel-mf: *sizes
  als: *sizes

policies: [cirs, cirs-no-ci, avoid, avoid-adaptive, deepfm, random]
