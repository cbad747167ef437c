"""The local page on which a geologist labels specimens and reviews the answers."""
