"""Shards are joined only if they are judged alike."""

from samples import relu, write_store

LOOSE = "[[rule]]\nabsolute = 1.0\n"


def test_shards_merge_only_under_one_policy_whatever_its_file_and_comments(cli, armnn, tmp_path):
    write_store(tmp_path / "store", [relu("s/one", wrong_by=0.5), relu("s/two", wrong_by=0.5)])
    for name, text in {
        "loose": LOOSE,
        "copy": f"# Ours.\n{LOOSE}".replace("1.0", "1"),
        "looser": LOOSE.replace("1.0", "2.0"),
    }.items():
        (tmp_path / f"{name}.toml").write_text(text)
    run = ["run", "--target", armnn.name, "--store", "store"]
    cli(*run, "--shard=1/2", "--policy=loose.toml", "-o", "first.h5")
    cli(*run, "--shard=2/2", "--policy=copy.toml", "-o", "alike.h5")
    cli(*run, "--shard=2/2", "--policy=looser.toml", "-o", "looser.h5")
    cli(*run, "--shard=2/2", "-o", "default.h5", code=1)

    for shards in (("first.h5", "looser.h5"), ("first.h5", "default.h5"), ("default.h5", "first.h5")):
        assert "differ in: policy" in cli.error("merge", *shards, "-o", "all.h5")
        assert not (tmp_path / "all.h5").exists()
    cli("merge", "first.h5", "alike.h5", "-o", "all.h5")
    assert cli.statuses("all.h5") == {"s/one": "pass", "s/two": "pass"}
