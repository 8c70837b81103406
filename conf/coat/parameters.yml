dataset: coat
protocol: [holdout, paper]
seeds: 5
models:
  [recrec-i, recrec-f, recrec-i-paper, recrec-f-paper, recrec-lightgcn, recrec-average, recrec-no-exposure,
   popularity, mf, wmf, expomf, rel-mf, cjmf, biser, ease, recrec-informed]

# With 237 users to score, a wide search mostly picks noise. These narrower ranges come from cross-validation
# on the training ratings, and are the same for every model that has the setting.
settings:
  recrec-i: &narrow
    dimension: 128
    regularization: {low: 0.15, high: 0.6}
    nonclick_ratio: {low: 1, high: 8}
  recrec-f: *narrow
  recrec-informed: *narrow
  recrec-no-exposure: *narrow
  wmf: *narrow
  rel-mf: *narrow
  recrec-average: {<<: *narrow, dimension: 48} # for each of its four fits
  recrec-lightgcn: {dimension: 128, nonclick_ratio: {low: 1, high: 8}}
  mf: {dimension: 128}

policies: [cirs, cirs-no-ci, cirs-recrec, avoid, avoid-adaptive, oracle, deepfm, ips, pd, dice, epsilon-greedy, ucb, random]
# Chosen by cross-validation on the log.
user_model: {regularization: 16, bias_regularization: 8, regression_share: 0.5, refit: true}

# The log has no times, and the reward table is smoother than its ratings, by an unknown amount. So these are
# cross-fitted on true rewards, as an A/B test would be.
simulator: {strength: [0.1, 1], surprise: [0.2, 0.6]}
ppo: {rounds: 40, checkpoints: [0.3, 1]}

environment:
  # A user leaves when an item's reward column is within 6 of any of the last 7 items'.
  exit: {by: distance, window: 7, tolerance: 0, distance: 6}
