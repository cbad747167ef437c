"""A photomicrograph to a view, without its scale bars, captions and frames."""
