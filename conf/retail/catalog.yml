# Its checksum is not known, so the download is not checked.
retail.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/online-retail.zip
  url: https://archive.ics.uci.edu/static/public/352/online+retail.zip
  metadata: {kedro-viz: {layer: raw}}
