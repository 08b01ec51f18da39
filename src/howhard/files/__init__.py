"""Tables as people really save them, in and out."""
