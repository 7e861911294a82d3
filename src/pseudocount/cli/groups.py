"""The headings that ``--help-all`` lists flags under."""

from collections.abc import Collection

from pseudocount.api.keywords import Reading

_OWN = "Options"
_GROUPS = {
    "Columns": """over by x y successes trials outcome success events exposure value per mean sd se
        count category unit within label text weight multi_label label_sep all_columns numeric
        categorical date vector drop""",
    _OWN: "",
    "Text": "ngrams char_ngrams min_length min_count stop_words vocabulary embed memory",
    "Output": "output output_format no_sample plot report title sort keep mass hdi",
    "Reading files": " ".join([*Reading.__annotations__, "lines scheduler"]),
    "DNA": """sequence taxonomy k primers drop_mislabelled rank_names confidence error_rate
        novel_share ranks names_only table rank krona biom nearest nearest_taxonomy""",
}

_COMPARE = {
    "For any test": "by control split over within guardrail minimise lower_is_better",
    "With a table of users": """outcome success value per events exposure unit take fill adjust cap
        duration observed horizon""",
    "With assignments and a raw log (and --unit)": "log at window metrics log_query",
    "With totals or summaries": "successes trials mean sd count cumulative per_period",
    "The decision": "margin secondary min_lift maximise exclude",
    "Shares of categories": "category samples",
    "Other designs and priors": "paired_by noise_sd independent prior lift_prior",
    _OWN: "",
    "Output": f"table {_GROUPS['Output']}",
    "Reading files": _GROUPS["Reading files"],
}
"""It has so many flags that they go by what the user has."""


def grouped(command: str | None, keywords: Collection[str]) -> dict[str, list[str]]:
    """Those that no group names are the command's own."""
    headings = _COMPARE if command == "compare" else _GROUPS
    groups = {title: [n for n in text.split() if n in keywords] for title, text in headings.items()}
    groups[_OWN] = [n for n in keywords if not any(n in names for names in groups.values())]
    return {title: names for title, names in groups.items() if names}
