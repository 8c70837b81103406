ml100k.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/ml-100k.zip
  url: https://files.grouplens.org/datasets/movielens/ml-100k.zip
  checksum: md5:0e33842e24a9c977be4e0107933c0723
  metadata: {kedro-viz: {layer: raw}}
