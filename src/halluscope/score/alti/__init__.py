"""ALTI+ (Ferrando et al. 2022): how much of each prediction comes from the source."""
