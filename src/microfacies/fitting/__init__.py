"""From labelled specimens to scores on unseen ones, and to a model and its file."""
