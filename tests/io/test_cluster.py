"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import time

import dask.dataframe as dd
import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, start, written
from distributed import Client, LocalCluster

import pseudocount as pc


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
    names = [name for name in arrays if not name.startswith(("tuning", "header"))]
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
