"""The commands of `halluscope`."""
