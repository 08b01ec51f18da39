"""The page that is made from executed notebooks."""

import nbformat
import pandas as pd

from howhard.report.pages import notebooks_page


def test_tables_show_no_nan_and_no_raw_sums_and_other_text_stays_text(tmp_path):
    texts = [r"$6 \div 2$", r"$\text{<b>x</b>}$"]
    table = pd.DataFrame({"item_text": texts, "share": [0.5, None], "calls": pd.array([None, 3], dtype="Int64")})
    output = nbformat.v4.new_output("display_data", {"text/html": table.to_html()})
    cells = [nbformat.v4.new_markdown_cell("# One"), nbformat.v4.new_code_cell(outputs=[output])]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "01_one.ipynb")

    page = notebooks_page("A title", [tmp_path / "01_one.ipynb"])
    assert page.count("<td></td>") == 2 and "NaN" not in page
    assert page.count("<math") == 1 and r"\div" not in page
    assert "&lt;b&gt;x" in page and "<b>" not in page
    assert "item_<wbr>text" in page
