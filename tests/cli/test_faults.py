"""Kills, full disks, rivals and closed pipes, each with real processes."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import made_up
import numpy as np
import pytest
from commanding import answer, run, start, written

import pseudocount as pc
from pseudocount.cli import terminal

pytestmark = pytest.mark.slow

WRITERS = {
    "train": "train a --text text -o kept",
    "update": "update kept a --again",
    "forget": "forget kept b",
    "rates": "rates a --by text --outcome label --success yes --state kept --again",
}

# The command, held at the last moment before its new file takes the place of the old.
HELD = """
import os, time
from pseudocount.cli.app import main
os.fsync = lambda _: (print("written", flush=True), time.sleep(300))
main()
"""


@pytest.fixture
def here(here):
    for name, seed in (("a", 0), ("b", 1)):
        texts = made_up.texts(seed, rows=200)[0]
        rows = "".join(f"{text},{('yes', 'no')[n % 2]}\n" for n, text in enumerate(texts))
        written(here / name, "text,label\n" + rows)
    return here


@pytest.fixture(params=WRITERS)
def writer(request, here):
    """The words of a command that is about to replace the file `kept`."""
    words = WRITERS[request.param].split()
    first = words if request.param == "rates" else ["train", "a", "b", "--text=text", "-o", "kept"]
    run(*first)
    return words


def limited(limit, size):
    return lambda: resource.setrlimit(limit, (size, size))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_writer_leaves_the_old_file_and_no_lock(writer, here, stop):
    before = (here / "kept").read_bytes()
    process = subprocess.Popen(
        [sys.executable, "-c", HELD, *writer],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == b"written\n"
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert (here / "kept").read_bytes() == before
    assert stop == signal.SIGKILL or not list(here.glob("*.tmp"))
    run(*writer)
    assert (here / "kept").read_bytes() != before


def test_a_full_disk_leaves_the_old_file(writer, here):
    files = {each: each.read_bytes() for each in here.glob("kept*")}
    run(*writer)  # so that all its kernels are compiled while there is room for them
    for path, content in files.items():
        path.write_bytes(content)
    process = start(*writer, preexec_fn=limited(resource.RLIMIT_FSIZE, 2048))
    assert process.communicate()[1].splitlines()[-1] == "error: kept: File too large."
    assert process.returncode == 1
    assert {each: each.read_bytes() for each in here.glob("kept*")} == files
    assert not list(here.glob("*.tmp"))


def test_rival_updates_all_count(here):
    run("train", "a", "--text", "text", "-o", "kept")
    for process in [start("update", "kept", "b", "--again") for _ in range(3)]:
        process.communicate()
        assert process.returncode == 0
    assert answer("inspect", "kept")["rows"] == 800
    assert answer("forget", "kept", "a")["rows"] == 600


@pytest.mark.parametrize(("moves", "rows"), [(1, 200), (2, 400)])
def test_a_writer_killed_between_its_two_files_leaves_a_pair(here, moves, rows):
    run("train", "a", "--text", "text", "-o", "kept")
    script = f"""
import os, pathlib
from pseudocount.cli.app import main
done = []
def move(source, target):
    done.append(os.replace(source, target))
    if len(done) == {moves}: os.kill(os.getpid(), 9)
pathlib.Path.replace = move
main()
"""
    killed = subprocess.run(
        [sys.executable, "-c", script, "update", "kept", "b"], capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert {each.stat().st_mode & 0o777 for each in here.glob("*.private")} == {0o600}
    assert answer("inspect", "kept")["rows"] == rows
    assert pc.forget("kept", "a").model_.rows == rows - 200


@pytest.mark.parametrize("command", ["predict kept many", "rates many --by text --outcome won"])
def test_a_closed_pipe_ends_quietly(here, command):
    run("train", "a", "--text", "text", "-o", "kept")
    written(here / "many", "text,won\n" + "".join(f"w{n},{n % 2}\n" for n in range(30_000)))
    process = start(*command.split(), "--format", "json")
    process.stdout.readline()
    process.stdout.close()
    assert [line for line in process.stderr if not line.startswith("Compiling")] == []
    assert process.wait() in (0, 1)


def test_a_summary_is_one_write_so_head_costs_no_model(here, monkeypatch):
    writes = []
    monkeypatch.setattr(
        terminal,
        "sys",
        SimpleNamespace(stdout=SimpleNamespace(write=writes.append), stderr=sys.stderr),
    )
    run("train", "a", "--text", "text", "-o", "kept")
    assert len(writes) == 1 < writes[0].count("\n")


def test_a_closed_pipe_costs_no_figure_or_check_and_a_lost_state_is_named(here):
    def into_a_closed_pipe(command):
        reading, writing = os.pipe()
        os.close(reading)
        process = start(*command.split(), stdout=writing)
        os.close(writing)
        return process.communicate()[1], process.returncode

    said, status = into_a_closed_pipe("rates a --outcome label --state kept --plot a.png")
    assert said.endswith("error: The output was closed early, so kept was not saved.\n")
    assert (status, (here / "kept").exists(), (here / "a.png").exists()) == (1, False, True)
    days = "".join(f"{day},{100 + day % 3}\n" for day in range(30))
    written(here / "days", f"day,n\n{days}30,2\n")
    assert into_a_closed_pipe("changes days --over day --events n --check")[1] == 3


@pytest.mark.parametrize("command", ["train nowhere -o m", "predict a a", "rates a --outcome x"])
def test_a_mistake_is_one_line_and_a_failing_status(here, command):
    process = start(*command.split())
    printed, said = process.communicate()
    assert (process.returncode, printed, said[:7], said.count("\n")) == (1, "", "error: ", 1)


def test_an_endless_row_is_refused_under_a_cap_on_memory(here):
    endless = "import os\nos.write(1, b'a,b\\n1,\"')\nwhile True: os.write(1, b'x' * 2**20)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", endless], **pipes) as feeder:
        cap = limited(resource.RLIMIT_DATA, 2 * 2**30)
        process = start("rates", "-", "--outcome", "a", stdin=feeder.stdout, preexec_fn=cap)
        assert "over the limit of 64 MB" in process.communicate()[1]


@pytest.mark.long
def test_an_install_with_nowhere_to_cache_compiles_and_says_so(here):
    copy = here / "site/pseudocount"
    shutil.copytree(Path(pc.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even the superuser, whom permissions do not.
    for folder in [copy, *filter(Path.is_dir, copy.rglob("*"))]:
        (folder / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(here / "a"))
    env = os.environ | homes | {"PYTHONPATH": str(copy.parent)}
    flags = "--text", "text", "--model", "multinomial", "-o", "m"
    assert start("train", "a", *flags, env=env).communicate()[1].startswith("Compiling")
    assert answer("inspect", "m")["rows"] == 200


@pytest.mark.parametrize("kind", ["text", "table", "sequence"])
def test_threads_and_forks_predict_alike(kind, tmp_path):
    estimator, make = made_up.CLASSIFIERS[kind]
    type(estimator)().fit(*make(0)).save(tmp_path / "m")
    model, inputs = pc.load(tmp_path / "m"), make(1, rows=1000)[0]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_proba, [inputs] * 8))
    np.testing.assert_array_equal(found, [pc.load(tmp_path / "m").predict_proba(inputs)] * 8)
    forking = f"""
import multiprocessing, made_up, pseudocount as pc
model, inputs = pc.load({str(tmp_path / "m")!r}), made_up.{make.__name__}(1, rows=9000)[0]
def predict(_): return model.predict_proba(inputs).tolist()
expected = predict(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(predict, range(2)) == [expected] * 2
"""
    tests = Path(made_up.__file__).parent
    assert subprocess.run([sys.executable, "-c", forking], cwd=tests, timeout=300).returncode == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_run_that_cannot_print_has_saved_nothing(writer, here):
    before = (here / "kept").read_bytes()
    with Path("/dev/full").open("w") as full:
        process = start(*writer, stdout=full)
        assert "No space left" in process.communicate()[1]
    assert process.returncode == 1
    assert (here / "kept").read_bytes() == before
    assert not list(here.glob("*.tmp"))


@pytest.mark.parametrize(
    "words", ["train a --text text", "merge kept", "update kept a", "forget kept a"]
)
def test_only_a_model_is_replaced(here, words):
    run("train", "a", "--text", "text", "-o", "kept")
    run("rates", "a", "--outcome", "label", "--state", "counts")
    for name in "b", "counts":
        before = (here / name).read_bytes()
        with pytest.raises(pc.InputError, match="would overwrite a file that is not a model"):
            run(*words.split(), "-o", name)
        assert (here / name).read_bytes() == before


def test_training_waits_for_an_update(here):
    run("train", "a", "--text", "text", "-o", "kept")
    os.mkfifo("pipe")
    updating = start("update", "kept", "pipe")
    with Path("pipe").open("wb") as pipe:  # once this opens, the update has read the old model
        training = start("train", "b", "--text", "text", "--model", "polya", "-o", "kept")
        with pytest.raises(subprocess.TimeoutExpired):
            training.wait(6)
        pipe.write((here / "b").read_bytes())
    for process in updating, training:
        process.communicate()
        assert process.returncode == 0
    assert answer("inspect", "kept")["settings"]["model"] == "polya"


@pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can become another user")
@pytest.mark.parametrize("lock_mode", [None, 0o644])
def test_a_second_user_can_predict_and_must_be_given_the_private_file_to_update(lock_mode):
    script = f"""
import os, pseudocount as pc
rows = {{"text": ["a", "b"], "label": ["x", "y"]}}
pc.train(rows, text="text", output="m"), pc.update("m", rows, again=True)
if {lock_mode}: os.chmod(".m.lock", {lock_mode})
os.seteuid(65534)
assert pc.load("m").model_.alone.reason == "m.private may not be read by you"
os.seteuid(0)
os.chown("m.private", 65534, -1)
os.setuid(65534)
assert pc.update("m", rows, again=True).class_count_.sum() == 6
"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        assert subprocess.run([sys.executable, "-c", script], cwd=folder).returncode == 0
