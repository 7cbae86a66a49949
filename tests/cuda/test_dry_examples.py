"""The manual's worked example and recipe for dry runs, run from their own text."""

import pytest
from dryruns import WITHOUT_GPU
from manualpages import Reader, blocks_of

SIZES = r"[\d.]+ GiB"


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "work").mkdir()
    return Reader(tmp_path / "work", XDG_CACHE_HOME=str(tmp_path / "cache"), **WITHOUT_GPU)


def test_will_it_fit(reader):
    reader.follow("will-it-fit.md")
    reader.command("python -m").assert_prints_quoted(rf"It does not fit|train.py:\d+|{SIZES}")
    reader.command("sweep").assert_prints_quoted(rf"\) is \d+|{SIZES}")
    reader.command("tune").assert_prints_quoted(rf"checkpoint=\S+|with torch.autocast.*|train.py:\d+|{SIZES}")
    reader.command("fit.html").assert_prints_quoted(rf"It fits the L4|{SIZES}")


def test_the_recipe_for_ci_passes_the_same_script_and_fails_one_that_grew(reader):
    script = blocks_of("will-it-fit.md")[0].text.replace("default=64", "default=16")
    (reader.folder / "train.py").write_text(script)
    reader.run("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm Start")
    reader.run("git update-ref refs/remotes/origin/main HEAD")
    recipe, quoted = blocks_of("ci.md", "In CI")
    reader.run(recipe.text)
    reader.run("git worktree remove --force ../base && rm change.html")

    (reader.folder / "train.py").write_text(script.replace("4096", "6144"))
    failed = reader.run(recipe.text, code=3)
    failed.quoted = quoted.text
    failed.assert_prints_quoted(r"[^\s].*")
    assert (reader.folder / "change.html").exists()
