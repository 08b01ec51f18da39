"""Figures. Each function returns a matplotlib `Figure` and neither shows nor saves it."""
