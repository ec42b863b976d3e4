"""Users' own tables, in the formats that they keep them in. All are read and written row by row."""
