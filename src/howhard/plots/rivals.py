"""The comparison of discovery methods, from the table that benchmarks/rivals writes."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from howhard.plots.style import COLOURS, panels

OURS, AGAIN = "contrasts (ours)", "ours, matched again"


def plot_rivals(table: pd.DataFrame) -> Figure:
    title = f"Five ways to find hypotheses (judge: {table.judge.iloc[0]})"
    figure, (fit, test) = panels(title, 2, size=(4.6, 3.4), sharey=True)
    colours = iter(COLOURS[1:])
    for method, own in table.groupby("method", sort=False):
        colour = COLOURS[0] if method in (OURS, AGAIN) else next(colours)
        line = ":" if method == AGAIN else ".-"
        fit.plot(own.hypotheses, own.adjusted_r2, line, color=colour, label=method)
        test.plot(own.hypotheses, own.r2, line, color=colour)
        if method == OURS:
            test.fill_between(own.hypotheses, own.low, own.high, color=colour, alpha=0.12, linewidth=0)
    fit.set(title=f"Adjusted, on {table.n_verification.iloc[0]} verification items", ylabel="R²")
    test.set(title=f"On {table.n_test.iloc[0]} test items, ours with its 95% band")
    for ax in (fit, test):
        ax.set(xlabel="number of hypotheses")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside right center")
    return figure
