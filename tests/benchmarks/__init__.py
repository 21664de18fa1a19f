"""The side-by-side benchmarks behind `make bench`. docs/performance.md has the method."""
