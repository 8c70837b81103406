dataset: ml100k
pipelines: [ingest, recrec, baselines, evaluate]
protocol: semi_synthetic
semi_synthetic: {bias_strength: 1.0}
models:
  [recrec-i, recrec-f, recrec-i-paper, recrec-f-paper, recrec-no-exposure,
   popularity, mf, wmf, expomf, rel-mf, ipw, cjmf, biser]
search: {trials: 12, metric: ndcg_at_50}
cutoffs: [5, 10, 20, 50, 100]

# 20 dimensions, as in the paper. Log loss needs probabilities, so models that can weigh all pairs alike do.
# Held-out clicks cannot tell preference from exposure, so the prior's power is the paper's and is not searched.
settings:
  recrec-i: &anchored {dimension: 20, nonclick_ratio: null, popularity_power: 0.5}
  recrec-f: *anchored
  recrec-no-exposure: &uniform {dimension: 20, nonclick_ratio: null}
  rel-mf: *uniform
  recrec-i-paper: &size {dimension: 20}
  recrec-f-paper: *size
  mf: *size
  wmf: *size
  expomf: *size
  ipw: *size
  cjmf: *size
  biser: *size
