"""Every streaming command at its usual size and at ten times that; and the cost of a merge.

The larger input repeats the rows, so the vocabulary and the groups stay the same. Each is a single
run.
"""

import pickle

import numpy as np
import pandas as pd

import pseudocount as pc
from benchmarks import datasets
from benchmarks.measure import duration, median_seconds

_COMMANDS = {
    "`train`, multinomial": ("text", "train {} --text text --model multinomial -o m"),
    "`train`, text": ("text", "train {} --text text -o text.model"),
    "`predict`, text": ("text", "predict text.model {}"),
    "`evaluate`, text": ("text", "evaluate text.model {}"),
    "`update`, text": ("text", "update text.model {} --again -o updated.model"),
    "`forget`, text": ("text", "forget updated.model {} -o m"),
    "`train`, table": ("table", "train {} -o table.model"),
    "`predict`, table": ("table", "predict table.model {}"),
    "`train`, DNA": ("reference", "train {} -o dna.model"),
    "`predict`, DNA": ("reads", "predict dna.model {}"),
    "`rates`": ("trials", "rates {} --by item --outcome clicked"),
    "`compare`": ("trials", "compare {} --by arm --outcome clicked"),
}


def run(bench):
    news = datasets.corpus(bench.data, "20newsgroups")[0]
    costs = {title: [] for title in _COMMANDS}
    for scale in (0.1, 1, 10):  # the smallest only warms up
        _write_inputs(bench, news, scale)
        for title, (file, command) in _COMMANDS.items():
            size = (bench.folder / file).stat().st_size / 1e6
            costs[title].append((size, bench.command(*command.format(file).split())))
    for title, (_, (size, usual), (_, large)) in costs.items():
        yield {
            "Command": title,
            "Input": f"{size:,.0f} MB",
            "Time": duration(usual.seconds),
            "Ten times the input": duration(large.seconds),
            "Peak memory": f"{usual.megabytes:,.0f} MB",
            "At ten times": f"{large.megabytes:,.0f} MB",
        }
    for model in ("multinomial", "auto"):
        stats = pc.TextClassifier(model).fit(news.text, news.label).model_.stats
        packed = pickle.dumps(stats)
        seconds = median_seconds(lambda stats=stats: stats + pickle.loads(pickle.dumps(stats)))
        yield {
            "Stats of 20 Newsgroups": model,
            "Size": f"{len(packed) / 1e6:.0f} MB",
            "Pack, unpack and merge": duration(seconds),
        }


def _write_inputs(bench, news, scale):
    rng, copies = np.random.default_rng(0), round(10 * scale)
    trials = pd.DataFrame(
        {
            "item": rng.integers(10_000, size=500_000),
            "arm": rng.choice(["old", "new"], 500_000),
            "clicked": rng.binomial(1, 0.1, 500_000),
        }
    )
    for name, frame in {
        "text": news,
        "table": datasets.adult(bench.data)[0],
        "trials": trials,
    }.items():
        datasets.write_repeated(frame, bench.folder / name, copies)
    reference = list(datasets.related_sequences(2_000, 1_000, seed=1))
    datasets.write_fasta(bench.folder / "reference", reference * copies)
    reads = (bases[at : at + 250] for _, bases in reference * copies for at in range(0, 1250, 250))
    datasets.write_fasta(bench.folder / "reads", enumerate(reads))
