"""The benchmarks of dunlin: `harness` measures, `peers` holds the servers that dunlin is measured against."""
