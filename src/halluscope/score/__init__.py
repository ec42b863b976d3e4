"""Scorers. Each reads a direction's answered translations and writes a table of its own."""
