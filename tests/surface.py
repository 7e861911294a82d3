"""What a program can depend on: names, arguments, flags and output fields.

``python tests/surface.py > tests/fixtures/surface-VERSION.json`` freezes a release.
"""

import contextlib
import inspect
import json
import tempfile
import warnings
from pathlib import Path

from commanding import answer, commands, run

import pseudocount as pc

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
COUNTS = "products.csv --by product --successes orders --trials visits"
ARMS = "checkout.csv --by arm"
METRICS = "--outcome bought --value spend --guardrail load_ms --minimise load_ms"
COMMANDS = [
    f"rates {COUNTS} --above 0.1",
    f"rates {COUNTS} --prior-by visits",
    "rates products.csv --by product --events orders --exposure visits",
    "rates loans.csv --by purpose --category repaid",
    "compare 12/300 25/310",
    "compare products.csv --by product --events orders --exposure visits",
    "compare loans.csv --by repaid --category purpose",
    "compare routes.csv --by route --value minutes",
    "compare routes.csv --by route --value minutes --paired-by driver",
    "compare routes.csv --by route --value minutes --noise-sd 5",
    "curve harvest.csv --x fertiliser --y harvest",
    "curve harvest.csv --x fertiliser --y harvest --weight-precision 1 --noise-precision 1",
    "train messages.csv --text text -o text",
    "train messages.csv --text text --model polya -o polya",
    "train loans.csv --label repaid -o table",
    "train reference.fasta -o dna",
    "update text messages-test.csv -o more",
    "forget more messages-test.csv",
    "merge table table -o twice",
    "predict text messages-test.csv --top 2 --keep label",
    "predict table loans.csv",
    "predict dna reads.fasta",
    "evaluate text messages.csv --folds 3",
    "evaluate table loans.csv",
    "evaluate dna reference.fasta",
    *(f"explain {pair}" for pair in ("text parcel", "table income=21000", "dna reads.fasta")),
    *(f"inspect {model}" for model in ("text", "table", "dna")),
    # Since 0.2.0.
    f"rates {COUNTS} --top-k 2",
    "rates ratings.csv --by cafe --value stars --count reviews",
    "rates routes.csv --by route --value minutes --above 30",
    "rates checkout.csv --by arm --by device --outcome bought",
    "compare 12/300 25/310 --min-lift 5% --lift-prior 10%",
    f"compare {ARMS} --outcome bought --split equal",
    f"compare {ARMS} --outcome bought --within device",
    f"compare {ARMS} --outcome bought --over day",
    f"compare {ARMS} --value spend --per visits --unit user",
    f"compare {ARMS} --value spend --adjust visits_before --cap 99%",
    *(f"compare {ARMS} {METRICS} {more}".strip() for more in ("", "--within device", "--over day")),
    *(
        f"compare {ARMS} --outcome bought --within device --over day --table {table}"
        for table in ("segments", "trace")
    ),
    "plan --baseline 5% --lift 5% --per-day 10000",
    "plan --baseline 30 --sd 12 --lift 5% --arms 3",
    "changes daily.csv --over day --successes orders --trials visits",
    "changes daily.csv --over day --events orders --exposure visits",
    "changes daily.csv --over day --value orders",
    "train tickets.csv --label team --text subject --text body -o mixed",
    "train tagged.csv --text text --label-sep ; -o tags",
    "train amplicon/reference.fasta --primers GTGYCAGCMGCCGCGGTAA,GGACTACNVGGGTWTCTAAT -o v4",
    "predict text messages-test.csv --coverage 0.8 --known",
    "predict text inbox.txt --lines --min-probability 0.8",
    "predict table loans.csv --positive yes --threshold 0.7",
    "predict tags tagged.csv",
    "predict v4 amplicon/variants.fasta --ranks",
    "predict v4 amplicon/variants.fasta --table amplicon/counts.tsv --rank genus",
    "evaluate mixed tickets-new.csv --positive technical --precision 0.9",
    "evaluate text messages-test.csv --coverage 0.8",
    "evaluate tags tagged.csv",
    "explain mixed tickets-new.csv --row 1",
    "explain tags parcel",
    *(f"inspect {model}" for model in ("mixed", "tags", "v4")),
    "audit mixed tickets.csv",
    "audit tags tagged.csv",
    "audit v4 amplicon/reference.fasta",
]


def arguments(function):
    """How each argument may be given. One that can go by position has its place."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        name = f"{place}: {each.name}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.name
        if each.kind is not each.VAR_KEYWORD:
            yield name
        if each.default is not each.empty:
            yield f"{name}={each.default!r}"


def library():
    public = {name: getattr(pc, name) for name in pc.__all__}
    public |= {f"estimators.{name}": getattr(pc.estimators, name) for name in pc.estimators.__all__}
    for name, value in public.items():
        yield "pseudocount", name
        if inspect.isfunction(value):
            yield from ((name, each) for each in arguments(value))
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield from ((name, f"is {base.__name__}") for base in value.__mro__)
        elif inspect.isclass(value):
            yield from members(name, value)


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("pseudocount")]
    yield from ((name, each) for each in arguments(kind))
    for member in sorted({each for base in ours for each in vars(base)}):
        if not member.startswith(("_", "set_")) and not member.isupper():
            yield name, f".{member}"
            if inspect.isroutine(value := getattr(kind, member)):
                yield from ((name, f".{member}({each})") for each in arguments(value))


def flags():
    for name, command in commands().items():
        for option in command.params:
            for flag in filter(lambda flag: flag.startswith("-"), option.opts):
                yield name, flag if option.is_flag else f"{flag} VALUE"
                if option.multiple:
                    yield name, f"{flag} repeats"


def paths(value):
    if isinstance(value, dict):
        for key, each in value.items():
            yield key
            yield from (f"{key}.{path}" for path in paths(each))
    elif isinstance(value, list):
        for each in value:
            yield from paths(each)


def write_tagged(path):
    """The example messages with several labels a row, one of them wrong."""
    header, *lines = (EXAMPLES / "messages.csv").read_text("utf-8").splitlines()
    tagged = [f"question;{line}" if "?" in line else line for line in lines]
    path.write_text("\n".join([header, *tagged, "billing,Where is my parcel?"]), "utf-8")


def outputs():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for file in EXAMPLES.iterdir():
            Path(file.name).symlink_to(file)
        write_tagged(Path("tagged.csv"))
        for command in COMMANDS:
            words = command.split()
            if words[0] == "merge":  # of a model with itself
                words.append("--again")
            with warnings.catch_warnings(action="ignore"):
                yield from ((command, path) for path in paths(answer(*words)))
                if not command.startswith("forget"):  # it cannot be run twice
                    header = run(*words, "--format", "csv").partition("\n")[0]
                    for place, name in enumerate(header.split(",")):
                        yield command, f"CSV {place}: {name}"


PARTS = {"library": library, "flags": flags, "outputs": outputs}

if __name__ == "__main__":
    frozen = {}
    for name, part in PARTS.items():
        for owner, item in sorted(set(part())):
            frozen.setdefault(f"{name}: {owner}", []).append(item)
    print("{", ",\n".join(json.dumps({key: frozen[key]})[1:-1] for key in frozen), "}", sep="\n")
