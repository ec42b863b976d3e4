"""From verdicts to tables of rates."""
