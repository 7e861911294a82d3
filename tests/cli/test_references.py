"""Reference databases as their makers write them."""

import made_up
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc

pytestmark = pytest.mark.usefixtures("here")


def reference(path, headers):
    reads = made_up.sequences(0, rows=len(headers))[0]
    return written(path, "".join(f">{a}\n{b}\n" for a, b in zip(headers, reads, strict=True)))


def lineages(*flags):
    return [row["label"] for row in answer("train", "r.fa", "-o", "m", *flags)["classes"]]


@pytest.mark.parametrize(
    "table",
    [
        "id,Kingdom,Family,Genus\ns1,K,F,G\ns2,K,H,NA\n",
        "s1\tK(100);F(99);G(80);\ns2\tK(100);H(71);\n",
        "Feature ID\tTaxon\tConfidence\ns1\tK; F; G\t0.9\ns2\tK; H\t0.8\n",
        "id,Kingdom,Family,Genus,Confidence\ns1,K,F,G,0.90\ns2,K,H,,0.8\n",
        "s1\tK;F;G\n# checked, in\tpart\tonly\ns2\tK;H\n",
    ],
)
def test_taxonomy_tables(here, table):
    reference(here / "r.fa", ["s1", "s2"])
    assert lineages("--taxonomy", written(here / "t", table)) == ["K;F;G", "K;H"]


@pytest.mark.parametrize(
    "header",
    [
        "RS_{0} K;F;{0} [location=1..9] [ssu_len={0}]",
        "Name|X{0}|refs|K;F;{0}",
        "X{0}.1 K;F;{0}",
        "UDB0|K;F;{0}|SH100{0}.10FU",
        "S{0} x\tLineage=Root;rootrank;K;domain;F;family;{0};genus",
        "id{0};K;F;{0}",
    ],
)
def test_header_conventions(here, header):
    reference(here / "r.fa", [header.format(n) for n in "12"])
    assert lineages() == ["K;F;1", "K;F;2"]


@pytest.mark.parametrize(
    ("header", "lineage"),
    [
        ("seq{0} K;F;{0}", "K;F;A"),
        ("A1.1_U{0}|18S_rRNA|nucleus||Eukaryota|b|c|d|e|f|g|h|{0}", "Eukaryota;b;c;d;e;f;g;h;A"),
        ("GB{0}1-13|COI-5P|Peru|Animalia,P,C,O,F,None,None,G,G {0},None", "Animalia;P;C;O;F;G;G A"),
        ("GB{0}1-13|Danio {0}|COI-5P|KX1", "Danio;Danio A"),
    ],
)
def test_further_headers(here, header, lineage):
    reference(here / "r.fa", [header.format(letter) for letter in "AB"])
    assert lineages()[0] == lineage


@pytest.mark.parametrize("header", ["id{0} count=2; taxid=9;", "a{0};b{0};c{0}"])
def test_annotations_are_not_ranks(here, header):
    reference(here / "r.fa", [header.format(n) for n in range(12)])
    with pytest.raises(pc.InputError, match=r"no lineage|no rank"):
        lineages()


def test_a_genbank_title_is_not_a_lineage(here):
    reference(here / "r.fa", ["NR_1.1 A b 18S gene, partial sequence; spacer 1, complete sequence"])
    with pytest.raises(pc.InputError, match="its header has no lineage"):
        lineages()


def test_mixed_conventions_and_repeated_reads(here):
    reference(here / "r.fa", ["K;F", "K;G"])
    lineages()
    other = reference(here / "s.fa", ["a;tax=d:K,p:F;", "b;tax=d:K,p:G;"])
    with warns("another convention"):
        run("evaluate", "m", other)
    with warns("both 'K' and 'd:K'"):
        run("update", "m", other)
    with warns("the same identifier"):
        run("predict", "m", reference(here / "reads.fa", ["a", "a"]))
