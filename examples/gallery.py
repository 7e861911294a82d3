"""Draw the classic figures of Bayesian counting: python examples/gallery.py FOLDER"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import pseudocount as pc

P = np.linspace(0, 1, 501)[1:-1]


def panels(title, count=1, **options):
    figure = Figure(figsize=(6.4 if count == 1 else 4.2 * count, 3.8), layout="constrained")
    figure.suptitle(title)
    axes = figure.subplots(1, count, **options)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def binomial():
    figure, axes = panels("Successes in 10 trials", 3, sharey=True)
    counts = np.arange(11)
    for ax, p in zip(axes, (0.25, 0.5, 0.9), strict=True):
        ax.bar(counts, pc.Binomial(10, p).pmf(counts))
        ax.set(title=f"p = {p}", xlabel="successes")
    axes[0].set_ylabel("probability")
    return figure


def beta_shapes():
    figure, ax = panels("Shapes of the beta distribution")
    for a, b in [(0.5, 0.5), (1, 1), (1, 3), (2, 3), (8, 4)]:
        ax.plot(P, pc.Beta(a, b).pdf(P), label=f"Beta({a}, {b})")
    ax.set(xlabel="p", ylabel="density", ylim=(0, 3.2))
    figure.legend(loc="outside center right", frameon=False)
    return figure


def sequential_update():
    figure, (before, data, after) = panels("One step of learning", 3, sharey=True)
    coin = pc.BinomialModel(pc.Beta(2, 2)).update(successes=1, trials=1)
    before.plot(P, coin.prior.pdf(P))
    data.plot(P, pc.Bernoulli(P).pmf(1))
    after.plot(P, coin.posterior.pdf(P))
    before.set(title=f"prior: {coin.prior}", xlabel="p")
    data.set(title="likelihood of one head", xlabel="p")
    after.set(title=f"posterior: {coin.posterior}", xlabel="p")
    return figure


def intervals():
    figure, axes = panels("Equal tails against highest density, each holding 80%", 3)
    skewed, u_shaped = pc.Beta(2, 7), pc.Beta(0.6, 0.5)
    regions = [
        ("equal tails", skewed, [skewed.interval(0.8)]),
        ("highest density", skewed, skewed.hpd_region(0.8)),
        ("highest density", u_shaped, u_shaped.hpd_region(0.8)),
    ]
    for ax, (name, belief, region) in zip(axes, regions, strict=True):
        ax.plot(P, belief.pdf(P))
        for lower, upper in region:
            inside = np.linspace(lower, upper, 300).clip(P[0], P[-1])
            ax.fill_between(inside, belief.pdf(inside), color="C0", alpha=0.25)
        length = sum(upper - lower for lower, upper in region)
        ax.set(title=f"{belief}\n{name}: length {length:.3f}", xlabel="p", ylim=(0, 3.4))
    axes[0].set_ylabel("density")
    return figure


def bias_against_variance():
    figure, ax = panels("Estimating a mean from 4 draws with noise 1")
    truth, variance = np.linspace(-1.5, 1.5, 201), 1 / 4
    ax.axhline(variance, color="0.4", label="the sample mean")
    ax.plot(truth, truth**2, color="0.4", linestyle="--", label="always 0")
    for sd in (0.3, 0.5, 1):
        model = pc.NormalMeanModel(pc.Normal(0, sd), noise_sd=1).update(values=np.zeros(4))
        pull = model.shrinkage()
        error = (pull * truth) ** 2 + (1 - pull) ** 2 * variance
        ax.plot(truth, error, label=f"prior sd {sd}")
    ax.set(xlabel="true mean", ylabel="mean squared error", ylim=(0, 0.6))
    figure.legend(loc="outside center right", frameon=False)
    return figure


def occams_razor():
    figure, ax = panels("Occam's razor: a model that allows more predicts each result less")
    heads = np.arange(31)
    for name, prediction in [
        ("a fair coin", pc.Binomial(30, 0.5)),
        ("a nearly fair coin", pc.BinomialModel(pc.Beta(8, 8)).predictive(trials=30)),
        ("any coin", pc.BinomialModel(pc.Beta(1, 1)).predictive(trials=30)),
    ]:
        ax.plot(heads, prediction.pmf(heads), marker=".", label=name)
    ax.set(xlabel="heads in 30 tosses", ylabel="evidence", ylim=(0, None))
    ax.legend(frameon=False)
    return figure


def evidence_by_degree():
    figure, (curve, evidence) = panels("How complex a curve do the points support?", 2)
    x, grid = np.linspace(0, 1, 20), np.linspace(0, 1, 80)
    y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.25, len(x))
    fits = pc.fit_polynomials(x, y)
    band = fits.band(grid)
    curve.plot(grid, band.mean, label="mean over degrees")
    curve.fill_between(grid, band.lower, band.upper, alpha=0.2, label="95% of new points")
    curve.plot(x, y, "k.")
    curve.set(xlabel="x", ylabel="y")
    curve.legend(frameon=False, loc="lower left")
    evidence.plot(fits.degrees, fits.log_evidence, marker="o")
    evidence.set(xlabel="degree", ylabel="log evidence against degree 0", xticks=fits.degrees)
    return figure


FIGURES = [
    binomial,
    beta_shapes,
    sequential_update,
    intervals,
    bias_against_variance,
    occams_razor,
    evidence_by_degree,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the PNG files")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for draw in FIGURES:
        path = folder / f"{draw.__name__}.png"
        draw().savefig(path, dpi=120)
        print(path)


if __name__ == "__main__":
    main()
