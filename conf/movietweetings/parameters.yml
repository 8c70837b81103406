dataset: movietweetings
pipelines: [ingest, recrec, baselines, evaluate]
protocol: future
models: [auto, recrec-i, popularity, trending, walk, als, ease]
search: {trials: 12, metric: ndcg_at_10}
cutoffs: [5, 10, 20]

# The same dimensions for every model.
settings:
  recrec-i: &sizes {dimension: [8, 16, 32, 64]}
  recrec-f: *sizes
  recrec-no-exposure: *sizes
  als: *sizes
  ease: {most_items: 4000} # most films have only a few ratings
