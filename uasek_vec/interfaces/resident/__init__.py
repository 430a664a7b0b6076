"""A process that keeps a store's models and index warm. It is only ever a speed-up."""
