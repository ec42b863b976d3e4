"""The experiments. `pyproject.toml` names the class of each kind."""
