"""Measures dunlin beside other servers. Run it from the repository's root: `python3 -m bench.harness [name]`.

Results go to standard output as Markdown, progress to standard error. A missed target is a result like any other; the
exit status is non-zero only when a measurement could not be made or could not be trusted.

To add a peer, describe it in `servers`. To add a benchmark, write a module in `benchmarks` and list it there.
"""
