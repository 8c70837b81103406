"""One folder per pipeline: pipeline.py wires, nodes.py calls the library."""
