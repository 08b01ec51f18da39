"""The four discovery methods that paper 2 compares itself with; docs/rivals.md describes ours of each."""
