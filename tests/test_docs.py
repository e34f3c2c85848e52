"""The docs' examples run, and their tables say what the code does."""

import json
import re

import gymnasium as gym
import jupytext
import pytest

import generate
import suite_results
import tables
from dragon_env import GAMES, Rules, __version__
from dragon_env.cli import main
from dragon_env.engine.position import COMPACT_SIZE
from dragon_env.envs.keywords import CHOICES
from dragon_env.formats.results import load_played
from dragon_env.observe.planes import PLANES_SIZE
from generate.pages import find
from helpers import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
SHORTER = {
    "learn(50_000": "learn(128",
    "every=10_000, deals=500": "every=64, deals=5",
    "CardPolicy, env)": "CardPolicy, env, n_steps=128)",
    'gym.make("DragonSolitaire-v0"))': 'gym.make("DragonSolitaire-v0"), n_steps=128)',
    "budget=1_000_000, eval_deals=1000": "budget=8000, eval_deals=20",
    '"dragon", 1000)': '"dragon", 20)',
    '"dragon", 10_000,': '"dragon", 100,',
}


def text(name):
    return find(name).read_text(encoding="utf-8")


def examples(page):
    if (notebook := page.with_suffix(".ipynb")).exists():  # it is made from the page, so run only one of them
        return [cell.source for cell in jupytext.read(notebook).cells if cell.cell_type == "code"]
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def shortened(example):
    """The same calls, with less training and fewer deals."""
    for long, short in SHORTER.items():
        example = example.replace(long, short)
    return example


# JAX must not start in a process that later forks, so jax_checks.py runs that page.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page.name != "jax.md"], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(shortened(example), page.name, "exec"), names)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_their_anchors_lead_somewhere(page):
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_index_lists_every_page_and_the_code_names_no_other():
    listed = [(ROOT / "docs" / file).resolve() for file in re.findall(r"\]\((.*?)\)", text("index.md"))]
    assert sorted([*listed, find("index.md")]) == sorted(page.resolve() for page in PAGES[1:])
    for folder in ("dragon_env", "agents", "benchmarks", "tests"):
        for path in (ROOT / folder).rglob("*.py"):
            for file in re.findall(r"docs/[\w/-]+\.md", path.read_text(encoding="utf-8")):
                assert ROOT / file in PAGES, f"{path} names {file}"


def test_the_generated_files_are_current():
    fresh = generate.fresh_files()
    stale = [path.name for path in fresh if path.read_text(encoding="utf-8") != fresh[path]]
    assert not stale, "run python -m docs.generate"


def test_the_notebook_has_every_block_of_the_tour():
    blocks = re.findall(r"```python\n(.*?)\n```", text("tour.md"), re.DOTALL)
    assert examples(find("tour.md")) == blocks != []


def test_a_games_page_gives_the_size_of_its_rewards(game):
    parts = int(re.search(r"earns 1/(\d+)", text(f"{game}.md"))[1])
    env = gym.make(GAMES[game].env_id, mask="useful", repeats="mask")
    (_, info), done, rewards = env.reset(seed=1), False, set()
    while not done:
        _, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
        done = terminated or truncated
        rewards.add(round(abs(reward) * parts, 4))
    assert {1} <= rewards <= {0, 1, 2}


def test_the_tables_of_keywords_and_observations():
    page = text("environment.md")
    for name, (default, *others) in CHOICES.items():
        for other in others:
            assert re.search(rf"\| `{name}` \| `{default!r}`.*`{other!r}`".replace("'", '"'), page)
    assert f"({COMPACT_SIZE},)" in page
    assert f"({PLANES_SIZE},)" in page


def test_the_tables_of_results_are_current():
    for page in tables.PAGES:
        assert tables.fresh_page(page) == page.read_text(encoding="utf-8")
    assert suite_results.fresh_page() == text("suite.md")


def test_the_commands_of_the_readme_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^dragon ([^#\n]*)", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert [main(command.split()) for command in commands] == [0, 0, 0]


def test_the_samples_of_formats_can_be_read(tmp_path):
    samples = dict(re.findall(r"```(text|json)\n(.*?)```", text("formats.md"), re.DOTALL))
    for kind, sample in samples.items():
        (tmp_path / kind).write_text(sample, encoding="utf-8")
    assert Rules.from_dict(json.loads(samples["text"])).name == "yukon"
    assert load_played(tmp_path / "json").replayed().moves == [416]


def test_ci_runs_the_test_command_of_the_readme():
    assert "pytest -n 2" in (ROOT / "README.md").read_text(encoding="utf-8")
    assert "pytest -n 2" in (ROOT / ".ci" / "run").read_text()


def test_the_citation_names_this_release():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
