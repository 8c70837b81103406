"""Speed and quality targets, as ratios measured side by side. Run `make benchmark` on an otherwise idle machine."""
