dataset: yahoo
pipelines: [ingest, recrec, baselines, evaluate]
protocol: [holdout, paper]
models:
  [recrec-i, recrec-f, recrec-i-paper, recrec-f-paper, recrec-lightgcn, recrec-average, recrec-no-exposure,
   popularity, mf, wmf, expomf, rel-mf, cjmf, biser, ease]
search: {trials: 12} # thousands of test users make a short search reliable
