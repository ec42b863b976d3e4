"""Trains models, and runs the experiments of Lee et al. 2018 and Raunak et al. 2021 on them. See docs/lab.md."""
