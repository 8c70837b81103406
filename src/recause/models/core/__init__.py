"""What models are built from. The models themselves are the files one folder up."""
