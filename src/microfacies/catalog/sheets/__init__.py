"""A CSV, TSV or xlsx file to rows of text, and what its columns and cells mean."""
