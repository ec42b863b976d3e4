"""The config file: its schema, which holds every default, and its reader."""
