# A generated shop with a clock. `timed_world` sets its size, as in timed_world.rows=1000000.
dataset: timed
pipelines: [ingest, recrec, baselines, evaluate]
protocol: future
models: [auto, recrec-i, popularity, trending, buy-again, walk, als, ease]
search: {trials: 12, metric: ndcg_at_10}
cutoffs: [5, 10, 20]

# The same dimensions for every model.
settings:
  recrec-i: &sizes {dimension: [8, 16, 32, 64]}
  recrec-f: *sizes
  recrec-no-exposure: *sizes
  als: *sizes
