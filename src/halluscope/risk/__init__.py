"""The detector behind `halluscope check`, which needs only a source and its translation. See docs/detector.md."""
