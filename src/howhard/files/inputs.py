"""The readers of users' inputs, under the names that the docs give."""

from howhard.files.items import read_difficulties, read_items
from howhard.files.matrices import read_matrix
from howhard.files.responses import read_answers, read_log

__all__ = ["read_answers", "read_difficulties", "read_items", "read_log", "read_matrix"]
