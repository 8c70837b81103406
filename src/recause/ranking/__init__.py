"""The second stage: signals propose candidates, and a small ranker orders them."""
