"""Learn what users like from biased click logs, and plan sessions that do not bore them."""
