"""Estimators. They know nothing of language models, files or plots."""
