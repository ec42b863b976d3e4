"""Checks a folder of results by computing them again. It reads neither the store nor the config.

Each step is redone from the stored output of the step before it, so a disagreement names the step.
"""
