"""The only stage that uses the network."""
