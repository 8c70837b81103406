"""Hyperparameter search. `trials.py` fits and scores; `coordinate`, `sobol` and `tpe` choose what to try."""
