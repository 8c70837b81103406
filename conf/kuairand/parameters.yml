dataset: kuairand
pipelines: [ingest, recrec, baselines, evaluate, user_model]
protocol: [holdout, paper]
reading: {label: is_click, tabs: null}
models:
  [recrec-i, recrec-f, recrec-i-paper, recrec-f-paper, recrec-lightgcn, recrec-average, recrec-no-exposure,
   popularity, mf, wmf, expomf, rel-mf, cjmf, biser, ease]
search: {trials: 8} # thousands of test users make a short search reliable

# The same dimensions for every model, kept low because ExpoMF and BISER visit all 207 million pairs.
settings:
  recrec-i: &sizes {dimension: [16, 32]}
  recrec-f: *sizes
  recrec-i-paper: *sizes
  recrec-f-paper: *sizes
  recrec-lightgcn: *sizes
  recrec-average: *sizes
  recrec-no-exposure: *sizes
  mf: *sizes
  wmf: *sizes
  expomf: {<<: *sizes, epochs: 4, solver_steps: 2}
  rel-mf: *sizes
  cjmf: *sizes
  biser: {<<: *sizes, epochs: 4} # an epoch has over 400 steps here

user_model: {epochs: 6, regularization: 30}

studies:
  models: [recrec-i, recrec-f, recrec-i-paper, recrec-f-paper, mf, wmf, rel-mf]
