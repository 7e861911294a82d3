"""Mail and fastText's files."""

import base64
import mailbox
from email.message import EmailMessage

import pytest
from commanding import answer, written

import pseudocount as pc
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source

BODIES = {"spam": "Gewinne Bargeld für dich", "ham": "Mittagessen\nFrom the café at 12:30"}


def message(label):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = f"Grüße {label}", f"{label}@example.org"
    mail.set_content(BODIES[label], charset="latin-1", cte="base64")
    mail.add_alternative("<p>twice</p>", subtype="html")
    mail.add_attachment("attached", filename="a.txt")
    return mail


def read(path, *names):
    wanted = Wanted({"label": "label"} | dict.fromkeys(names, "text"))
    batches = Source(path).batches(wanted)
    return sorted(
        row
        for b in batches
        for row in zip(*(b.text(n).to_pylist() for n in wanted.required), strict=True)
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", ["eml", "nameless", "maildirs", "dotted", "mboxes", "files"])
def test_every_kind_of_mailbox_gives_the_same_rows(form, here):
    root = here / "mail"
    mailbox.Maildir(root) if form == "dotted" else root.mkdir()
    for label in BODIES:
        for number in range(2):
            if form in ("eml", "nameless"):
                (root / label).mkdir(exist_ok=True)
                name = f"{number}.eml" if form == "eml" else str(number)
                (root / label / name).write_bytes(bytes(message(label)))
            elif form in ("maildirs", "dotted"):
                mailbox.Maildir(root / f"{'.' * (form == 'dotted')}{label}").add(message(label))
            else:
                box = mailbox.mbox(root / f"{label}.mbox")
                box.add(message(label))
                box.close()
    paths = sorted(root.iterdir()) if form == "files" else [root]
    assert read(paths, "subject", "sender", "body") == [
        (label, f"Grüße {label}", f"{label}@example.org", BODIES[label] + "\n")
        for label in ("ham", "ham", "spam", "spam")
    ]
    assert answer("train", *paths, "-o", "m")["rows"] == 4
    assert pc.load("m").predict(["bargeld"]).tolist() == ["spam"]
    assert len(answer("predict", "m", *paths, "--keep", "subject")) == 4
    assert answer("train", *paths, "--text=body", "--categorical=sender", "-o", "m")["rows"] == 4


def test_a_page_is_read_as_its_text_whatever_its_charset(here):
    page = "<style>p {}</style><p>W<b>in</b> &amp; <a href='http://x.test'>go</a></p>"
    head = "Subject: =?nonsense?q?caf=C3=A9?=\nContent-Type: text/html; charset=nonsense\n\n"
    ((_, text),) = read(written(here / "a.eml", head + page), "text")
    assert text.split() == ["café", "Win", "&", "http://x.test", "go"]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-8-i", "iso8859-8", "תודה"),
        ("x-sjis", "shift_jis", "ありがとう"),
        ("Windows-31J", "cp932", "会議①"),
        ("windows-874", "cp874", "ขอบคุณ"),
        ("x-gbk", "gbk", "谢谢"),
        ("gb2312", "gbk", "謝謝"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("iso-2022-kr", "iso2022_kr", "감사"),
        ("utf-7", "utf-7", "café"),
    ],
)
def test_charsets_go_by_the_labels_that_mail_programs_write(label, codec, text, here):
    coded = base64.b64encode(text.encode(codec)).decode()
    head = f"Subject: =?{label}?B?{coded}?=\nContent-Type: text/plain; charset={label}\n"
    path = written(here / "a.eml", f"{head}Content-Transfer-Encoding: base64\n\n{coded}")
    assert read(path, "subject", "body")[0][1:] == (text, text)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_folded_subject_keeps_its_spaces(end, here):
    lines = ["Subject: At the", " =?utf-8?Q?ca?=", " =?utf-8?Q?f=C3=A9?=", " today", "", "Hello"]
    assert read(written(here / "a.eml", end.join(lines)), "subject")[0][1] == "At the café today"


def test_an_attached_message_is_left_out(here):
    mail = message("ham")
    mail.add_attachment(message("spam"))
    (here / "a.eml").write_bytes(bytes(mail))
    assert read("a.eml", "body")[0][1] == BODIES["ham"] + "\n"


def test_a_post_that_is_not_mail_keeps_its_headers(here):
    (here / "news/cars").mkdir(parents=True)
    post = written(here / "news/cars/1", "From: a\nOrganization: b\n\nc").read_text()
    assert read("news", "text") == [("cars", post)]


def test_fasttext_files_train_as_they_are(here):
    written(here / "a.txt", "__label__good great, fine\n\n__label__bad awful; poor\n" * 3)
    trained = answer("train", "a.txt", "-o", "m")
    assert (trained["kind"], trained["rows"], trained["size"]["words"]) == ("text", 6, 4)
    assert answer("evaluate", "m", "a.txt")["accuracy"] == 1


def test_a_mistyped_name_is_not_taken_for_a_text(here):
    pc.TextClassifier().fit(["a", "b"], [0, 1]).save("m")
    with pytest.raises(FileNotFoundError):
        answer("predict", "m", "inbox")
