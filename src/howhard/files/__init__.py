"""Users' tables: one reader for every format, the checks for each kind of input, and safe writers."""
