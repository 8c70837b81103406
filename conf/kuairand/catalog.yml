kuairand.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/KuaiRand-Pure.tar.gz
  url: https://zenodo.org/records/10439422/files/KuaiRand-Pure.tar.gz
  checksum: md5:0820331067a3784d9691136f772b35a7
  metadata: {kedro-viz: {layer: raw}}
