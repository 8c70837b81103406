dataset: kuairec
pipelines: [ingest, user_model, planning]
policies: [cirs, cirs-no-ci, cirs-recrec, avoid, avoid-adaptive, oracle, deepfm, ips, pd, dice, epsilon-greedy, ucb, random]

# Chosen by validation on the parts' log.
user_model: {epochs: 6, regularization: 60, bias_regularization: 10, learning_rate: 0.01, regression_share: 0.5}

# The true rewards are of the same kind as the log's, so they surprise as much.
simulator: {strength: [0.1, 1], surprise: 1}
ppo: {rounds: 100, sessions: 256, learning_rate: 0.003, checkpoints: [0.3, 1]}

environment:
  # A user leaves when an item shares a tag with the one before.
  exit: {by: tags, window: 1, tolerance: 0}
