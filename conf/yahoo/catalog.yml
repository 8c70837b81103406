yahoo.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/dataset.tgz
  advice: Yahoo!R3 is only for those who sign its licence, so it is never downloaded.
  metadata: {kedro-viz: {layer: raw}}
