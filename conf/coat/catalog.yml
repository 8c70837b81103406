coat.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/coat.zip
  url: https://www.cs.cornell.edu/~schnabts/mnar/coat.zip
  checksum: sha256:6073d0b515ed1f6e830e4fead66dc76ad7991a7553eaa58e228b234a9d19daed
  metadata: {kedro-viz: {layer: raw}}

# The rewards of the Coat environment, which only planning needs.
coat.truth_source:
  type: recause.workflow.source_dataset.SourceDataset
  optional: true
  filepath: data/01_raw/coat_pseudoGT_ratingM.ascii
  url: https://raw.githubusercontent.com/BetsyHJ/RL4Rec/f198f7dbcaba7b607f813b3a87d46613654edc6e/data/coat_pseudoGT_ratingM.ascii
  checksum: sha256:fee71820f155a3f43ab50858734a23102c8328cf9bd0e586ed5a7db2fb084223
  metadata: {kedro-viz: {layer: raw}}
