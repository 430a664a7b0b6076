"""The Memory Panel: a local web page over the store's operations."""
