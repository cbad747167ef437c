"""Views to vectors, and a collection that is read, embedded and grouped without labels."""
