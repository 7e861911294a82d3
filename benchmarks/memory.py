"""Training within the default budget of memory, on terms that never stop coming.

The budget is 2,000 MB. The small file is from 20 Newsgroups, and the large one is generated. Each
is a single run.
"""

import pandas as pd

import pseudocount as pc
from benchmarks import datasets


def run(bench):
    news = datasets.corpus(bench.data, "20newsgroups")[0]
    news[news.text.str.len().cumsum() < 2.4e6].to_csv(bench.folder / "small.csv", index=False)
    with (bench.folder / "large.csv").open("w") as stream:
        for seed in range(100):
            texts, labels = datasets.growing_corpus(40_000, seed=seed)
            frame = pd.DataFrame({"text": texts, "label": labels})
            frame.to_csv(stream, index=False, header=not seed)
            if stream.tell() > 2e9:
                break
    for file, flags in {"small.csv": ["--char-ngrams", "10"], "large.csv": []}.items():
        cost = bench.command("train", file, "--text", "text", *flags, "-o", "m")
        parts = pc.load(bench.folder / "m").model_.stats.parts
        counts = [each for name, each in parts.items() if name != "sample"]
        yield {
            "`train` on": f"{(bench.folder / file).stat().st_size / 1e6:,.1f} MB {' '.join(flags)}",
            **cost.cells(),
            "Terms kept": f"{sum(len(each.terms) for each in counts):,}",
            "A count is short by at most": max(each.lost for each in counts),
        }
