log.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/log.csv
  advice: This environment reads a log of your own.
  metadata: {kedro-viz: {layer: raw}}

log.item_features_source:
  type: recause.workflow.source_dataset.SourceDataset
  parameter: item_features
  filepath: data/01_raw/item_features.csv
  metadata: {kedro-viz: {layer: raw}}

log.user_features_source:
  type: recause.workflow.source_dataset.SourceDataset
  parameter: user_features
  filepath: data/01_raw/user_features.csv
  metadata: {kedro-viz: {layer: raw}}

log.random_rows_source:
  type: recause.workflow.source_dataset.SourceDataset
  parameter: random_rows
  filepath: data/01_raw/random_rows.csv
  metadata: {kedro-viz: {layer: raw}}

log.origin:
  type: recause.workflow.datasets.StoredDataset
  kind: data.user_log.frames.Origin
  filepath: data/03_primary/log/origin
  metadata: {kedro-viz: {layer: primary}}

# The best ReCRec model, which explains non-clicks even if another model ranks better.
log.explainer:
  type: recause.workflow.datasets.StoredDataset
  kind: serving.recommender.Recommender
  filepath: data/06_models/log/explainer
  metadata: {kedro-viz: {layer: reporting}}

# These two are simulated from the user model, so they come later than in the other environments.
log.truth:
  type: recause.workflow.datasets.StoredDataset
  kind: data.truth.Truth
  filepath: data/06_models/log/truth
  metadata: {kedro-viz: {layer: models}}

log.rules:
  type: recause.workflow.datasets.StoredDataset
  kind: planning.environment.EnvironmentSpec
  filepath: data/06_models/log/rules
  metadata: {kedro-viz: {layer: models}}
