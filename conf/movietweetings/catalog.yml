# Their checksums are not known, so the downloads are not checked.
movietweetings.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/movietweetings/ratings.dat
  url: https://raw.githubusercontent.com/sidooms/MovieTweetings/master/snapshots/100K/ratings.dat
  metadata: {kedro-viz: {layer: raw}}

movietweetings.movies_source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/movietweetings/movies.dat
  url: https://raw.githubusercontent.com/sidooms/MovieTweetings/master/snapshots/100K/movies.dat
  metadata: {kedro-viz: {layer: raw}}
