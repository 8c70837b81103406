# The demo world. docs/configuration.md lists every parameter and its default.
dataset: demo
pipelines: [ingest, recrec, baselines, evaluate, user_model, planning]
protocol: holdout
seeds: 3

models: [recrec-i, recrec-f, recrec-no-exposure, popularity, mf, wmf, rel-mf]
search:
  trials: 32 # the same budget for every model
  metric: ndcg_at_5

# By model: a value fixes a setting, and a list or {low, high} says where to search. For example:
#   recrec-f: {dimension: 32, regularization: {low: 0.1, high: 0.5}}
settings: {}

policies: [cirs, cirs-no-ci, avoid, avoid-adaptive, oracle, deepfm, random]
environment:
  horizon: 30
  # A user leaves when one of an item's tags was on more than 1 of the last 3 items.
  exit: {by: tags, window: 3, tolerance: 1}
