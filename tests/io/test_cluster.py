"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import time

import dask
import dask.dataframe as dd
import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, start, warns, written
from distributed import Client, LocalCluster

import pseudocount as pc
from pseudocount.io import splitting
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Part
from pseudocount.io.readers.detection import read_part

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    return "--scheduler", client.scheduler.address


def counts_in(path):
    arrays = np.load(path)
    names = [name for name in arrays if not name.startswith(("tuning", "folded", "header"))]
    return {name: arrays[name].tobytes() for name in names}


@pytest.mark.parametrize("kind", ["text", "table", "sequence"])
def test_train_and_predict_match_one_process(kind, on_cluster, tmp_path):
    files = [tmp_path / f"part{seed}" for seed in range(6)]
    for seed, file in enumerate(files):
        flags = made_up.write(kind, file, seed)
    run("train", *files, *flags, "-o", tmp_path / "one")
    run("train", *files, *flags, "-o", tmp_path / "many", *on_cluster)
    assert counts_in(tmp_path / "many") == counts_in(tmp_path / "one")
    predict = "predict", tmp_path / "one", *files
    assert answer(*predict, *on_cluster) == answer(*predict)


def test_workers_share_one_estimate_of_the_novel_reads(on_cluster, tmp_path):
    reads, lineages = made_up.sequences(0, rows=240, classes=24, length=150)
    known = [at for at, lineage in enumerate(lineages) if int(lineage[-1]) % 2]
    new = sorted(set(range(len(reads))) - set(known))
    model = tmp_path / "model"
    pc.SequenceClassifier().fit(made_up.take(reads, known), made_up.take(lineages, known)).save(
        model
    )
    files = [
        written(tmp_path / name, "".join(f">r{at}\n{reads[at]}\n" for at in rows))
        for name, rows in (("known.fa", known), ("new.fa", new))
    ]
    together = answer("predict", model, *files)
    assert answer("predict", model, *files, *on_cluster) == together
    assert answer("predict", model, files[0]) != together[: len(known)]


@pytest.fixture
def trials():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"arm": rng.choice(list("abc"), 900), "won": rng.integers(2, size=900)})


@pytest.mark.parametrize("command", ["rates", "compare"])
def test_a_parquet_folder_matches_one_process(command, trials, on_cluster, tmp_path):
    dd.from_pandas(trials, npartitions=7).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    words = command, tmp_path, "--by", "arm", "--outcome", "won"
    assert answer(*words, *on_cluster) == answer(*words)


def test_the_library_takes_dask_frames(client, trials):
    frame = pd.DataFrame(dict(zip(("text", "label"), made_up.texts(0), strict=True)))
    parts, roles = dd.from_pandas(frame, npartitions=5), {"by": "arm", "outcome": "won"}
    with client.as_current():
        found = pc.TextClassifier().fit(parts.text, parts.label).predict_proba(parts.text)
        rates = pc.rates(dd.from_pandas(trials, npartitions=5), **roles)
    expected = pc.TextClassifier().fit(frame.text, frame.label).predict_proba(frame.text)
    np.testing.assert_allclose(found, expected)
    pd.testing.assert_frame_equal(rates, pc.rates(trials, **roles))


def test_a_workers_error_names_the_file_and_row(on_cluster, tmp_path):
    good, bad = written(tmp_path / "good", "k,n\n1,2\n"), written(tmp_path / "bad", "k,n\n3,2\n")
    with pytest.raises(pc.InputError, match="bad, row 2"):
        run("rates", good, bad, "--successes", "k", "--trials", "n", *on_cluster)


def test_a_worker_killed_midway_changes_nothing(client, on_cluster, tmp_path):
    files = [tmp_path / f"part{seed}" for seed in range(6)]
    for seed, file in enumerate(files):
        flags = made_up.write("text", file, seed)
    run("train", *files, *flags, "-o", tmp_path / "one")
    # The last file is a pipe, which holds a worker in the middle of its task until it is killed.
    pipe = files[-1]
    pipe.rename(tmp_path / "rows")
    os.mkfifo(pipe)
    workers = client.run(os.getpid)
    process = start("train", *files, *flags, "-o", tmp_path / "many", *on_cluster)
    with pipe.open("wb"):
        (tmp_path / "rows").replace(pipe)
        while len(busy := [name for name, tasks in client.processing().items() if tasks]) != 1:
            time.sleep(0.05)
        os.kill(workers[busy[0]], signal.SIGKILL)
    said = process.communicate(timeout=300)[1]
    assert process.returncode == 0, said
    assert counts_in(tmp_path / "many") == counts_in(tmp_path / "one")
    assert workers[busy[0]] not in client.run(os.getpid).values()


@pytest.mark.parametrize("method", ["tasks", "disk", "p2p"])
def test_rows_keep_their_labels_through_shuffles_and_merges(client, method):
    frame = pd.DataFrame(dict(zip(("text", "label"), made_up.texts(0, 600), strict=True)))
    frame["id"] = np.random.default_rng(0).permutation(600)
    expected = pc.TextClassifier().fit(frame.text, frame.label).predict_proba(frame.text)
    parts = dd.from_pandas(frame, npartitions=7)
    with client.as_current() if method == "p2p" else dask.config.set(scheduler="threads"):
        merged = parts[["id", "text"]].merge(parts[["id", "label"]], on="id", shuffle_method=method)
        for moved in parts.shuffle("id", shuffle_method=method), merged:
            found = pc.TextClassifier().fit(moved["text"], moved["label"])
            np.testing.assert_allclose(found.predict_proba(frame.text), expected)


def test_fused_partitions_keep_their_labels(tmp_path):
    inputs, labels = made_up.table(0, rows=600)
    frame = inputs.assign(label=labels)
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path, write_index=False)
    parts = dd.read_parquet(tmp_path)
    found = pc.TableClassifier().fit(parts.drop(columns="label"), parts["label"])
    expected = pc.TableClassifier().fit(inputs, labels).predict_proba(inputs)
    np.testing.assert_allclose(found.predict_proba(inputs), expected, atol=1e-9)
    np.testing.assert_allclose(pc.train(parts).predict_proba(inputs), expected, atol=1e-9)


def test_threaded_workers_lose_no_note(tmp_path):
    files = [
        written(tmp_path / f"{n}.csv", "Title\narm,won\n" + "a,1\n" * 20_000) for n in range(12)
    ]
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=1, threads_per_worker=4, **settings) as cluster, warns("") as notes:
        pc.rates(files, by="arm", outcome="won", scheduler=cluster.scheduler_address)
    assert sum("above the table" in str(note.message) for note in notes) == 12


def test_a_worker_of_another_version_is_refused_by_name(client, on_cluster, trials, tmp_path):
    def pose_as(version):
        import pseudocount

        pseudocount.__version__ = version

    worker = min(client.nthreads())
    client.run(pose_as, "0.0.1", workers=[worker])
    try:
        with pytest.raises(pc.InputError, match=rf"{worker} has another version .*\(0.0.1\)"):
            run("rates", written(tmp_path / "a", "won\n1\n"), "--outcome", "won", *on_cluster)
        with client.as_current(), pytest.raises(pc.InputError, match="another version"):
            pc.rates(dd.from_pandas(trials, npartitions=2), outcome="won")
    finally:
        client.run(pose_as, pc.__version__, workers=[worker])


def with_a_sign_of_totals(frame, path):
    frame.loc[5, "y"] = 9
    frame.assign(note=np.where(frame.index == 5, "all", "x")).to_csv(path, index=False)


LARGE = {
    "csv": (lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig"), True),
    "jsonl": (lambda frame, path: frame.to_json(path, orient="records", lines=True), True),
    "parquet": (lambda frame, path: frame.to_parquet(path, row_group_size=500), True),
    "quoted": (lambda frame, path: frame.assign(note="a\nb,c").to_csv(path, index=False), False),
    "packed": (lambda frame, path: frame.to_csv(path, index=False, compression="gzip"), False),
    "totals": (with_a_sign_of_totals, False),
}


@pytest.mark.parametrize("kind", LARGE)
def test_one_large_file_is_split_where_that_is_safe(kind, on_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "LEAST_BYTES", 2**14)
    rng, path, (write, safe) = np.random.default_rng(0), tmp_path / "a", LARGE[kind]
    frame = pd.DataFrame(
        {"arm": rng.choice(["a", "b, c"], 9000), "y": rng.normal(size=9000).round(9)}
    )
    write(frame, path)
    wanted = Wanted({"y": "value"}, amounts={"y": False})
    parts = splitting.split([Part(str(path))], wanted, ReadOptions(), 2, map)
    assert (len(parts) > 1) == safe
    found = [batch for part in parts for batch in read_part(part, wanted, ReadOptions(), True)]
    assert np.concatenate([batch.numbers("y") for batch in found]).tolist() == frame.y.tolist()
    assert np.all(np.diff(np.concatenate([batch.rows for batch in found])) == 1)
    words = "compare", path, "--by", "arm", "--value", "y"
    assert answer(*words, *on_cluster)["arms"] == list(map(pytest.approx, answer(*words)["arms"]))


@pytest.mark.parametrize(
    "choice", [["--where", "n > 9"], ["--query", "FROM data WHERE n > (SELECT avg(n) FROM data)"]]
)
def test_sql_sees_all_the_parts_though_one_keeps_no_row(on_cluster, tmp_path, choice):
    parts = {"a.csv": "g,k,n\nx,1,2\ny,1,5\n", "b.csv": "g,k,n\nx,3,20\ny,4,30\n"}
    files = [written(tmp_path / name, text) for name, text in parts.items()]
    flags = "--by", "g", "--successes", "k", "--trials", "n", *on_cluster
    found = answer("rates", *files, *flags, *choice)["groups"]
    assert {each["group"]: each["trials"] for each in found} == {"x": 20, "y": 30}
    with pytest.raises(pc.InputError, match="keeps no row"):
        run("rates", *files, *flags, "--where", "n > 99")
