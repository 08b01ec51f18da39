"""Rating new items: a few calls each, a scale from anchors, and honest intervals."""
