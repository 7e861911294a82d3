"""A figure that a notebook can show without pyplot. This module imports Matplotlib."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Pyplot does not hold it, so it needs no screen, and shows once: as the value of a cell."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", bbox_inches="tight")
        return content.getvalue()
