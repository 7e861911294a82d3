"""The loader trusts nothing in a file."""

import io
import json
import random
import warnings
import zipfile

import made_up
import numpy as np
import pytest
from sklearn.base import clone

import pseudocount as pc
from pseudocount.io import container


@pytest.fixture(scope="module", params=["", ".private"])
def suffix(request):
    return request.param


@pytest.fixture(scope="module", params=["text", "polya", "table", "plain", "sequence"])
def saved(request, suffix, tmp_path_factory):
    """The bytes of one of a model's two files, and some inputs for it."""
    estimator, make = made_up.CLASSIFIERS[request.param]
    inputs, labels = make(0, rows=30)
    path = tmp_path_factory.mktemp("saved") / "model"
    clone(estimator).fit(inputs, labels).save(path)
    return path.with_suffix(suffix).read_bytes(), inputs[:5]


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "model").write_bytes(content)
        return pc.load(tmp_path / "model")

    return load


def arrays_in(content):
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def packed(arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def with_header(content, **changes):
    arrays = arrays_in(content)
    header = json.dumps(json.loads(arrays["header"].tobytes()) | changes)
    return packed(arrays | {"header": np.frombuffer(header.encode(), np.uint8)})


@pytest.mark.slow
def test_a_file_cut_short_or_altered_is_refused_or_unharmed(saved, load):
    (content, inputs), rng = saved, random.Random(0)
    expected = load(content).predict_proba(inputs)
    for _ in range(60):
        at = rng.randrange(len(content))
        with pytest.raises(pc.ModelFileError, match=r"^[^\n]+$"):
            load(content[:at])
        try:
            model = load(content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :])
        except pc.ModelFileError:
            continue
        np.testing.assert_array_equal(model.predict_proba(inputs), expected)


@pytest.mark.slow
def test_forged_arrays_with_sound_checksums_never_reach_a_kernel(saved, load):
    (content, inputs), rng = saved, np.random.default_rng(0)
    arrays = arrays_in(content)
    for name, array in arrays.items():
        if name.endswith(("unicode", "likenesses")):  # no kernel is given these
            continue
        forgeries = [array.ravel()[:-1], array.astype(np.complex128), np.stack([array, array])]
        if name == "inputs":  # of which there may be any number
            del forgeries[0]
        if name.endswith(("offsets", "classes", "sizes")) and array.size:
            for value in np.array([-1, 2**31 - 1]).astype(array.dtype):
                forgeries.append(array.copy())
                forgeries[-1][rng.integers(len(array))] = value
        for forged in forgeries if array.size else ():
            with pytest.raises(pc.ModelFileError):
                load(packed(arrays | {name: forged}))
        if array.dtype.kind in "iu" and array.size:
            shuffled = rng.permutation(array.ravel()).reshape(array.shape)
            try:
                model = load(packed(arrays | {name: shuffled}))
            except pc.ModelFileError:
                continue
            with warnings.catch_warnings(action="ignore"):
                assert len(model.predict_proba(inputs)) == len(inputs)


@pytest.mark.slow
def test_a_newer_format_asks_for_an_upgrade(saved, load):
    with pytest.raises(pc.ModelFileError, match=rf"version {container.VERSION + 1}.*Upgrade"):
        load(with_header(saved[0], version=container.VERSION + 1))


@pytest.mark.parametrize(
    "content", [b"", b"label,text\n", packed({"x": np.zeros(3)})], ids=range(3)
)
def test_a_foreign_file(load, content):
    with pytest.raises(pc.ModelFileError, match="not a pseudocount model"):
        load(content)


def test_a_pickle_is_never_run(saved, load):
    with pytest.raises(pc.ModelFileError):
        load(packed(arrays_in(saved[0]) | {"rows": np.array([print], object)}))


def test_a_claim_to_a_huge_array_takes_no_memory(load):
    claim, stream = io.BytesIO(), io.BytesIO()
    shape = {"descr": "|u1", "fortran_order": False, "shape": (2**50,)}
    np.lib.format.write_array_header_1_0(claim, shape)
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(pc.ModelFileError, match="not the size it claims"):
        load(stream.getvalue())


@pytest.mark.parametrize(
    "make",
    [
        lambda: pc.BinomialModel(pc.Beta(1, 1)),
        lambda: pc.MixtureModel(pc.BinomialModel, [0.5, pc.Beta(1, 1)]),
        lambda: pc.TextClassifier().fit(["a", "b"], [0, 1]),
    ],
    ids=["model", "mixture", "estimator"],
)
def test_save_replaces_only_a_model_or_an_empty_file(make, here):
    model = make()
    (here / "sales.csv").write_text("shop,sold\na,1\nb,0\n")
    pc.rates("sales.csv", by="shop", outcome="sold", state="state")
    np.savez("arrays.npz", x=np.zeros(3))
    before = {path: path.read_bytes() for path in here.iterdir()}
    for name in ("sales.csv", "state", "arrays.npz"):
        with pytest.raises(pc.InputError, match=f"{name}' would overwrite a file that is not a"):
            model.save(name)
    assert {path: path.read_bytes() for path in here.iterdir()} == before
    (here / "m").touch()
    pc.BinomialModel(pc.Beta(3, 3)).save("m")
    model.save("m")
    assert type(pc.load("m")) is type(model)
