"""The detector of Guerreiro et al. 2023, section 5.1."""
