"""The failure that ends a run with a message instead of a traceback."""


class BenchError(Exception):
    """A measurement could not be made, or could not be trusted."""
