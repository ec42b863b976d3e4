"""How well each detector agrees with people's labels."""
