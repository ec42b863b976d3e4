"""Versions that decide what is computed again and what can be read."""

# Raise a stage's version whenever a change to the code would change the stage's output.
STAGE_VERSIONS = {
    "segments": 1,
    "preflight": 1,
    "convert": 1,
    "translate": 1,
    "bleu": 1,
    "chrf": 1,
    "tng": 1,
    "labse": 1,
    "alti": 1,
    "detect": 1,
    "aggregate": 1,
}

# The layout of stored tables. A change needs a migration in `halluscope.tables.scan_tables`.
FORMAT_VERSION = 1
