"""How results are shown: pages, tables, sentences and the style of figures."""
