"""Results to the files and the text that people read."""
