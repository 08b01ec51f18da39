"""Paper 2: hypotheses in plain language about what makes an item hard (docs/explaining.md)."""
