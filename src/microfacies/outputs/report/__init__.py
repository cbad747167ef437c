"""report.html, and the class maps that lie beside it."""
