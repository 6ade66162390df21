"""`./dev c1m`: a million connections, in a network namespace that has nothing else in it."""
