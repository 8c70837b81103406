dataset: coat
protocol: [holdout, paper]
seeds: 5

environment:
  # A user leaves when an item's reward column is within 6 of any of the last 7 items'.
  exit: {by: distance, window: 7, tolerance: 0, distance: 6}
