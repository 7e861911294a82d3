"""The size of a model, and how soon an exported one gives its first answer."""

import sys

import pseudocount as pc
from benchmarks import datasets
from benchmarks.measure import duration, median_seconds
from pseudocount import scorer

_READING = "import numpy; open('served/classifier.model', 'rb').read()"
_ANSWERING = "import sys; sys.path.insert(0, 'served'); import scorer; scorer.predict_proba({!r})"


def run(bench):
    for name in "sms-spam", "clinc150", "20newsgroups":
        train, test = datasets.corpus(bench.data, name)
        model, text = pc.TextClassifier().fit(train.text, train.label), test.text.iloc[0]
        model.save(path := bench.folder / "m")
        plain = scorer.Exported(
            pc.export(model, output=bench.folder / "served") / scorer.MODEL_FILE
        )
        ours, floor = bench.side_by_side(
            *([sys.executable, "-c", code] for code in (_ANSWERING.format(text), _READING)),
            repeats=11,
        )
        each = median_seconds(lambda plain=plain, text=text: plain.predict_proba(text))
        yield {
            "Trained on": name,
            "Model": f"{path.stat().st_size / 1e6:.1f} MB",
            "Private file": f"{path.with_suffix('.private').stat().st_size / 1e6:.1f} MB",
            "First answer": duration(ours.seconds),
            "Import NumPy, read the file": duration(floor.seconds),
            "Times as long": f"{ours.seconds / floor.seconds:.2f}",
            "Each further answer": duration(each),
        }
