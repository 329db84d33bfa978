"""Kernel tests: HSIC, KCI and RCoT."""
