"""What signals are built from. The signals themselves are the files one folder up."""
