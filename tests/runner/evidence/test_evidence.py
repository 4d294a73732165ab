"""Signed evidence, made and checked with the real ssh-keygen."""

import datetime
import hashlib
import json
import shutil
import subprocess
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import armnn_golden
from armnn_golden.errors import GoldenError
from armnn_runner.evidence.archive import pack
from armnn_runner.evidence.signature import NAMESPACE
from armnn_runner.evidence.verify import render, verify
from armnn_runner.reports import COMPARISON_FORMATS
from armnn_runner.runs.runfile import read_run, write_run
from armnn_runner.signoff import change
from armnn_runner.signoff.compare import compare, sign_off
from made_up_runs import POLICY, built, hostile_run, record, run, waivers

FORMAT_1 = Path(__file__).parents[2] / "format_1"
WAIVERS = '[[waive]]\ncases = "add/*"\nreason = "Not in our models."\nuntil = {}\n'
MEMBERS = [
    *("statement.json", "statement.json.sig", "sign-off.html", "SHA256SUMS"),
    *("base.h5", "candidate.h5", "policy-1.toml", "policy-2.toml", "waivers.toml"),
]
INPUTS = ("old.h5", "new.h5", "--policy", "policy.toml", "--waivers", "waivers.toml")
SIGNERS = Path("signers")
# At any hour, one of these has another date than UTC.
EAST, WEST = "EAST-14", "WEST+12"


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def members(path="evidence.zip"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(pairs):
    with zipfile.ZipFile("repacked.zip", "w") as archive:
        for name, content in pairs:
            archive.writestr(name, content)
    return Path("repacked.zip")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two keys, of which one is allowed, and the evidence of a regression that is waived."""
    folder = tmp_path_factory.mktemp("evidence")
    for name in ("key", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "signers").write_text(f"release@example.com {(folder / 'key.pub').read_text()}")
    write_run(folder / "old.h5", run(record("add/one"), record("mul/one"), record("pad/one", "crash")))
    new = run(record("add/one", "mismatch"), record("mul/one"), record("pad/one", "crash"), **built("ef"))
    write_run(folder / "new.h5", new)
    # As Notepad saves them, so that their bytes are not their text.
    (folder / "policy.toml").write_text("[[rule]]\nrelative = 1e-4\n", "utf-16", newline="\r\n")
    (folder / "waivers.toml").write_text(WAIVERS.format("2999-01-01"), "utf-8-sig", newline="\r\n")
    files = {"policy": "policy.toml", "waivers": "waivers.toml", "key": "key", "output": "evidence.zip"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("SSH_AUTH_SOCK", raising=False)
        assert armnn_golden.compare("old.h5", "new.h5", **files)
    return folder


@pytest.fixture(autouse=True)
def desk(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "never")


@pytest.fixture
def time_zone():
    """Sets that of this process and its children."""
    with pytest.MonkeyPatch.context() as patch:

        def move_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move_to
    time.tzset()


def signed(comparison):
    Path("made.zip").write_bytes(pack(comparison, Path("key")))
    return verify(Path("made.zip"), SIGNERS)


@pytest.mark.parametrize("form", COMPARISON_FORMATS)
def test_every_format_names_the_bytes_that_were_read(form):
    names = ("old.h5", "new.h5", "policy.toml", "waivers.toml")
    hashes = list(map(sha256, names))
    decided = armnn_golden.compare("old.h5", "new.h5", policy="policy.toml", waivers="waivers.toml")
    for name in names:
        Path(name).write_text("changed since")
    report = decided.render(form)
    assert all(each in report for each in (*names, *hashes))


def test_an_approval_is_signed_and_verified_with_nothing_else_at_hand(cli):
    cli("compare", *INPUTS, "--key", "key", "-o", "new.zip", "-o", "page.html")
    assert members("new.zip")["sign-off.html"] == Path("page.html").read_bytes()
    base = sha256("old.h5")
    for name in ("old.h5", "new.h5", "policy.toml", "waivers.toml", "key"):
        Path(name).unlink()
    said = cli("verify", "new.zip", "--signers", SIGNERS).stdout
    assert "release@example.com" in said and f"{base}  base.h5 (old.h5)" in said
    assert "APPROVE, as signed and as decided again" in said


def test_a_rejection_is_signed_too_and_exits_1(cli):
    done = cli("compare", "old.h5", "new.h5", "--key", "key", "-o", "no.zip", "--format", "json", code=1)
    assert json.loads(done.stdout)["decision"] == "reject"
    predicate = json.loads(members("no.zip")["statement.json"])["predicate"]
    assert (predicate["result"], predicate["failedTests"]) == ("FAILED", ["add/one on CpuRef"])
    assert "REJECT, as signed" in cli("verify", "no.zip", "--signers", SIGNERS, code=1).stdout


def test_the_statement_claims_no_standard_and_passes_only_right_results():
    found = members()
    assert list(found) == MEMBERS
    statement = json.loads(found["statement.json"])
    assert list(statement) == ["subject", "predicate"]
    assert b"in-toto" not in found["statement.json"]
    assert [each["digest"]["sha256"] for each in statement["subject"]] == [sha256("new.h5"), "ef" * 32]
    predicate = statement["predicate"]
    assert (predicate["result"], predicate["passedTests"]) == ("PASSED", ["mul/one on CpuRef"])
    assert predicate["warnedTests"] == ["add/one on CpuRef", "pad/one on CpuRef"]
    hashes = {each["name"]: each["digest"]["sha256"] for each in predicate["configuration"]}
    assert (hashes["policy-2.toml"], hashes["waivers.toml"]) == (
        sha256("policy.toml"),
        sha256("waivers.toml"),
    )


def test_standard_tools_can_check_it():
    shutil.unpack_archive("evidence.zip", "unpacked")
    check = f"ssh-keygen -Y verify -f ../signers -I release@example.com -n {NAMESPACE} -s statement.json.sig"
    script = f"{check} < statement.json && sha256sum -c SHA256SUMS"
    subprocess.run(["sh", "-c", script], cwd="unpacked", check=True)


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_that_is_changed_removed_or_doubled_is_refused_by_name(name):
    sound = members()
    assert verify(repacked(sound.items()), SIGNERS).approved
    content = sound[name]
    # Byte 42 of a signature is in its version, which ssh-keygen does not insist on.
    places = (0, 42, len(content) // 2, len(content) - 1)
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in places]
    for changed in (*flipped, content + b"\n", content[:-1]):
        with pytest.raises(GoldenError, match=f"{name}.* was changed"):
            verify(repacked((sound | {name: changed}).items()), SIGNERS)
    with pytest.raises(GoldenError, match=f"lacks '{name}'"):
        verify(repacked(pair for pair in sound.items() if pair[0] != name), SIGNERS)
    with pytest.warns(UserWarning, match="Duplicate"):
        doubled = repacked([*sound.items(), (name, content)])
    with pytest.raises(GoldenError, match=f"'{name}' more than once"):
        verify(doubled, SIGNERS)


@pytest.mark.parametrize("name", ["notes.txt", "folder/", "./base.h5", "BASE.h5"])
def test_an_added_member_is_refused(name):
    with pytest.raises(GoldenError, match=f"'{name}' was added"):
        verify(repacked([*members().items(), (name, b"")]), SIGNERS)


def test_what_is_not_sound_exits_2(cli):
    def error(evidence):
        return cli.error("verify", evidence, "--signers", SIGNERS)

    assert "'waivers.toml' was changed" in error(repacked((members() | {"waivers.toml": b""}).items()))
    armnn_golden.compare("old.h5", "new.h5", key="stranger", output="stranger.zip")
    assert "unknown signer" in error("stranger.zip")


def test_a_damaged_archive_is_refused():
    whole = Path("evidence.zip").read_bytes()
    middle = len(whole) // 2
    for content in (b"", whole[:middle], whole[:middle] + bytes(50) + whole[middle + 50 :]):
        Path("damaged.zip").write_bytes(content)
        with pytest.raises(GoldenError, match=r"^damaged\.zip: "):
            verify(Path("damaged.zip"), SIGNERS)


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("# Who may sign\r\n\r\na@example.com {stranger}\r\nb@example.com {key}\r\n", ["b@example.com"]),
        (f'commits namespaces="git" {{key}}\nreleases namespaces="{NAMESPACE}" {{key}}', ["releases"]),
        ('one,two valid-after="20200101" {key}', ["one", "two"]),
        ('commits namespaces="git" {key}', None),
        ('retired valid-before="20200101" {key}', None),
        ("# withdrawn {key}", None),
        ("other {stranger}", None),
        ("", None),
    ],
)
def test_only_an_allowed_signer_counts(lines, names):
    keys = {name: Path(f"{name}.pub").read_text().strip() for name in ("key", "stranger")}
    SIGNERS.write_bytes(lines.format(**keys).encode("utf-8-sig"))
    if names:
        assert verify(Path("evidence.zip"), SIGNERS).evidence.signer.names == names
    else:
        with pytest.raises(GoldenError, match=r"unknown signer: .* ED25519 key SHA256:"):
            verify(Path("evidence.zip"), SIGNERS)


@pytest.mark.parametrize("zone", [EAST, WEST])
def test_a_keys_validity_is_in_utc_wherever_it_is_verified(time_zone, zone):
    signed_at = verify(Path("evidence.zip"), SIGNERS).evidence.statement.signed
    before, after = (f"{signed_at + datetime.timedelta(minutes=n):%Y%m%d%H%M%S}" for n in (-1, 1))
    key = Path("key.pub").read_text()
    time_zone(zone)
    for mark in ("", "Z"):
        SIGNERS.write_text(f'me valid-after="{before}{mark}",valid-before="{after}{mark}" {key}')
        assert verify(Path("evidence.zip"), SIGNERS).approved
        for option in (f'valid-after="{after}{mark}"', f'valid-before="{before}{mark}"'):
            SIGNERS.write_text(f"me {option} {key}")
            with pytest.raises(GoldenError, match="unknown signer"):
                verify(Path("evidence.zip"), SIGNERS)


@pytest.mark.parametrize("zone", [EAST, WEST])
def test_a_sign_off_is_dated_in_utc_wherever_it_is_made(time_zone, zone):
    time_zone(zone)
    start = datetime.datetime.now(datetime.timezone.utc)
    armnn_golden.compare("old.h5", "new.h5", key="key", output="dated.zip")
    statement = verify(Path("dated.zip"), SIGNERS).evidence.statement
    assert start.date() <= statement.date <= statement.signed.date()
    with zipfile.ZipFile("dated.zip") as archive:
        packed = datetime.datetime(*archive.getinfo("base.h5").date_time, tzinfo=datetime.timezone.utc)
    assert abs(packed - statement.signed) < datetime.timedelta(minutes=5)


def test_a_waiver_that_has_expired_since_still_counts():
    text = WAIVERS.format("2020-06-30")
    Path("waivers.toml").write_text(text)
    now = sign_off(read_run(Path("old.h5")), read_run(Path("new.h5")), None, Path("waivers.toml"), None)
    then = compare(now.base, now.candidate, waivers=waivers(text), today=datetime.date(2020, 6, 30))
    assert not signed(now).approved
    assert signed(replace(then, waivers_file=now.waivers_file)).approved


def test_a_later_release_that_decides_otherwise_says_so(monkeypatch):
    armnn_golden.compare("old.h5", "new.h5", key="key", output="rejected.zip")
    monkeypatch.setattr(change, "_REJECTING", ("still_failing",))
    stricter = verify(Path("evidence.zip"), SIGNERS)
    assert not stricter.approved
    assert "THIS RELEASE DECIDES OTHERWISE: the signed decision is approve" in render(stricter)
    assert "Rejecting now, and not when it was signed: pad/one on CpuRef." in render(stricter)
    monkeypatch.setattr(change, "_REJECTING", ())
    laxer = verify(Path("rejected.zip"), SIGNERS)
    assert not laxer.approved and "the signed decision is reject" in render(laxer)


def test_two_policies_and_two_backends_are_applied_again():
    loose = (*POLICY, ("loose.toml", "[[rule]]\nabsolute = 9\n"))
    write_run(Path("loose.h5"), run(record("add/one", "mismatch", "CpuAcc"), policy=loose))
    write_run(Path("strict.h5"), run(record("add/one")))
    runs = read_run(Path("strict.h5")), read_run(Path("loose.h5"))
    checked = signed(sign_off(*runs, None, None, ("CpuRef", "CpuAcc")))
    assert checked.agrees and [each.change for each in checked.comparison.changes] == ["regressed"]


def test_a_run_file_and_a_journal_of_format_1_are_packed_as_they_are():
    files = FORMAT_1 / "run.h5", FORMAT_1 / "torn.h5.journal"
    checked = signed(sign_off(*map(read_run, files), None, None, None))
    assert checked.agrees and "unfinished" in checked.comparison.problems[0]
    packed = members("made.zip")
    assert [packed["base.h5"], packed["candidate.h5.journal"]] == [each.read_bytes() for each in files]


def test_evidence_of_format_1_is_sound_and_decided_alike():
    kept = Path(__file__).with_name("evidence_1")
    checked = verify(kept / "evidence.zip", kept / "allowed_signers")
    assert checked.approved and [each.waived for each in checked.comparison.changes] == [True, False]


def test_a_run_files_text_cannot_act_on_the_terminal():
    write_run(Path("odd.h5"), hostile_run())
    said = render(signed(sign_off(*map(read_run, [Path("old.h5"), Path("odd.h5")]), None, None, None)))
    assert "ring" in said and not set(said) & set("\x00\x07\x1b\r\x9b")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "evidence.zip"], "add --key"),
        (["--key", "key", "-o", "page.html"], "add -o evidence.zip"),
        (["--key", "nowhere", "-o", "evidence.zip"], "no such key"),
        (["--key", "signers", "-o", "evidence.zip", "-o", "page.html"], "cannot sign with it"),
        (["--key", "key", "-o", "evidence.zip", "-o", "key"], "is an input"),
    ],
)
def test_what_cannot_be_signed_writes_nothing(cli, flags, message):
    before = {path: sha256(path) for path in Path().iterdir()}
    assert message in cli.error("compare", *INPUTS, *flags)
    assert {path: sha256(path) for path in Path().iterdir()} == before


def test_a_run_from_the_api_is_named_by_the_hash_of_its_file(armnn):
    report = armnn_golden.run(armnn.name, backends="CpuRef", select="relu/*-float32", output="real.h5")
    decided = armnn_golden.compare(report, "real.h5", allow_same_build=True, key="key", output="real.zip")
    inputs = json.loads(decided.render("json"))["inputs"]
    assert [each["sha256"] for each in inputs[:2]] == [sha256("real.h5")] * 2
    assert verify(Path("real.zip"), SIGNERS).approved


def test_the_api_verifies_and_refuses_as_the_command_does():
    verified = armnn_golden.verify("evidence.zip", SIGNERS)
    assert verified and verified.signers == ["release@example.com"]
    with pytest.raises(GoldenError):
        armnn_golden.verify(repacked({**members(), "waivers.toml": b""}.items()), SIGNERS)
