"""befriend beside fairly written peers, in one run. See docs/benchmarks.md."""
