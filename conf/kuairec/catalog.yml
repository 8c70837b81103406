kuairec.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/KuaiRec.zip
  url: https://zenodo.org/records/18164998/files/KuaiRec.zip
  checksum: md5:261550d472c48eff4990fb13c0e5bcf7
  metadata: {kedro-viz: {layer: raw}}
