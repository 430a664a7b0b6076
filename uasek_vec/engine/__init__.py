"""An open store, and what one call to it has at hand."""
