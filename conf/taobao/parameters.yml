dataset: taobao
pipelines: [ingest, user_model, planning]
policies: [cirs, cirs-no-ci, avoid, mlp, epsilon-greedy, random]
user_model: {epochs: 12, regularization: 2, learning_rate: 0.005, batch_size: 1024}

simulator: {strength: 1, decay_steps: 1}
ppo: {rounds: 100, passes: 2, learning_rate: 0.001, discount: 0.9, trace_decay: 0.5}

environment:
  horizon: 50
  # A user leaves when an action is within 3 of any of the last 5.
  exit: {by: distance, window: 5, tolerance: 0, distance: 3}
