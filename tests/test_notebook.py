"""The textbook runs in a fresh kernel, and shows what its text says that it does.

To refresh its stored outputs: jupyter execute --inplace docs/textbook.ipynb
"""

import base64
import re
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from scipy import integrate, stats

BOOK = Path(__file__).parents[1] / "docs" / "textbook.ipynb"
PLAIN, COMPOST = [18, 21, 17, 20, 22, 19, 16, 19], [23, 20, 24, 22, 19, 25, 22, 23]


def code_cells(book):
    return [cell for cell in book.cells if cell.cell_type == "code"]


def shown(cell, kind):
    return [output.data[kind] for output in cell.outputs if kind in output.get("data", ())]


def text_of(cell):
    """What it prints, and then its value unless that is a figure."""
    values = [] if shown(cell, "image/png") else shown(cell, "text/plain")
    return "".join([output.get("text", "") for output in cell.outputs] + values)


def check_plots(cells):
    for cell in cells:
        images = shown(cell, "image/png")
        assert len(images) == cell.source.count(".plot("), cell.source
        assert all(base64.b64decode(each).startswith(b"\x89PNG") for each in images)


def check_numbers(cells):
    def output(source):
        [cell] = [cell for cell in cells if source in cell.source]
        return text_of(cell)

    def numbers(source):
        return [float(each) for each in re.findall(r"\d+\.\d+", output(source))]

    assert numbers("laplace =") == pytest.approx([1, 4 / 5, 5 / 7], abs=5e-4)
    assert numbers("prob_best")[1] == pytest.approx(stats.beta.sf(0.5, 481, 441), abs=5e-4)
    assert numbers("by hand") == pytest.approx([9 / 17] * 2, abs=5e-4)
    ends = [*stats.beta(1, 11).interval(0.95), 0, 1 - 0.05 ** (1 / 11)]
    assert numbers("none_yet =") == pytest.approx(ends, abs=5e-4)
    a, b, c, d = numbers("hpd_region")
    assert np.diff(stats.beta.cdf([a, b], 12, 42)) == pytest.approx(0.95, abs=0.01)
    assert (c, d) == pytest.approx((1 - b, 1 - a))
    factor = stats.binom.pmf(27, 50, 0.5) * 51
    assert f"{factor / (1 + factor):.1%}" in output("either =")
    assert f"is {factor:.2f}," in output('"27/50"')
    assert f"{known_noise_factor():.1f}\n" in output("trays =")
    assert f"{jzs_factor():.2f} times as likely with two means" in output("answer =")
    assert "sample ratio mismatch" in output("doubts")
    seen = re.search(r"urgent +([\d,]+)", output("true_rates"))[1]
    assert int(seen.replace(",", "")) > 1500 / 2


def known_noise_factor():
    def evidence(heights):
        n = len(heights)
        return stats.multivariate_normal.pdf(heights, np.full(n, 20), 4 * np.eye(n) + 25)

    return evidence(PLAIN) * evidence(COMPOST) / evidence(PLAIN + COMPOST)


def jzs_factor():
    t = stats.ttest_ind(COMPOST, PLAIN).statistic

    def joint(effect):
        return stats.nct.pdf(t, 14, 2 * effect) * stats.cauchy.pdf(effect, scale=0.5**0.5)

    return integrate.quad(joint, -2, 7)[0] / stats.t.pdf(t, 14)


def test_the_textbook_runs():
    stored = code_cells(nbformat.read(BOOK, 4))
    fresh = code_cells(nbclient.execute(nbformat.read(BOOK, 4)))
    check_numbers(fresh)
    for cells in fresh, stored:
        check_plots(cells)
    for new, old in zip(fresh, stored, strict=True):
        if "rng" not in new.source:  # NumPy's streams may change between its versions
            assert text_of(new) == text_of(old), "Refresh the stored outputs."
        if new.outputs and new.outputs[-1].output_type == "execute_result":
            assert shown(new, "image/png") or "<table" in shown(new, "text/html")[0]


def test_its_links_lead_somewhere():
    text = "\n".join(cell.source for cell in nbformat.read(BOOK, 4).cells)
    files = re.findall(r"\]\((\w+\.md)\)", text)
    assert files
    assert all((BOOK.parent / file).exists() for file in files)
