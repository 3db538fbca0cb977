"""The benchmarks behind the figures of docs/performance.md, which explains them."""
