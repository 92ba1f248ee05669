"""The colours, axes and legend that all plots share."""

from matplotlib.axes import Axes

# Okabe and Ito's colours; the marks differ too, for print in grey.
ALL, KEPT_COLOUR, ALERT = "#707070", "#0072B2", "#D55E00"


def labelled_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """Label the given axis, or that of a new figure."""
    if ax is None:
        from matplotlib import pyplot  # it chooses a window system, which a given axis does without

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend_above(ax: Axes) -> None:
    if not ax.get_legend_handles_labels()[0]:
        return
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1.04, 0.98),
        ncols=3,
        frameon=False,
        fontsize=9,
        handlelength=1,
        handletextpad=0.3,
        borderpad=0,
        columnspacing=1,
    )
