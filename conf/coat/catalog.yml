coat.source:
  type: recause.workflow.source_dataset.SourceDataset
  advice: >-
    Download https://www.cs.cornell.edu/~schnabts/mnar/coat.zip and pass it, or its folder, as
    --params source=PATH.
  metadata: {kedro-viz: {layer: raw}}

coat.truth_source:
  type: recause.workflow.source_dataset.SourceDataset
  optional_file: coat_pseudoGT_ratingM.ascii
  advice: >-
    That file is in data/ of https://github.com/BetsyHJ/RL4Rec. Put it in the source folder, beside train.ascii.
  metadata: {kedro-viz: {layer: raw}}
