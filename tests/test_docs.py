"""The manual is true: its samples run, its links lead somewhere, and its reference is whole."""

import argparse
import ast
import re
import runpy
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from unittest.mock import AsyncMock
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from jobcore import Controller, Policy
from jobcore.cli import build_parser
from jobcore_fake import SyncFakeCluster

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = ROOT / "docs/reference.md"
PUBLIC_MODULES = [
    "jobcore",
    "jobcore.metrics",
    "jobcore.runtime",
    "jobcore.waiting",
    "jobcore_fake",
    "jobcore_fake.contract",
    "jobcore_fake.faults",
    "jobcore_fake.server",
    "jobcore_k8s",
]


class Sample(NamedTuple):
    place: str
    text: str

    def __str__(self):
        return self.place

    @property
    def module(self):
        return "test_" + re.sub(r"\W", "_", self.place)


def label(path):
    return path.relative_to(ROOT).as_posix()


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def samples(language):
    return [
        Sample(f"{label(page)}:{token.map[0] + 1}", token.content)
        for page in PAGES
        for token in tokens(page)
        if token.type == "fence" and token.info == language
    ]


# Samples

PYTHON = samples("python")
TEST_FILES = [each for each in PYTHON if re.search(r"def test_|class Test", each.text)]
SCRIPTS = [each for each in PYTHON if each not in TEST_FILES]
EXAMPLES = [Sample(label(path), path.read_text()) for path in sorted(ROOT.glob("examples/*.py"))]


@pytest.mark.parametrize("sample", SCRIPTS, ids=str)
def test_a_script_runs(sample, tmp_path, monkeypatch):
    script = tmp_path / "sample.py"
    script.write_text(sample.text, encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        if sample.text.startswith("# needs a cluster"):
            stack.enter_context(stack.enter_context(SyncFakeCluster()).server.as_default())
            monkeypatch.setattr(Controller, "run_forever", AsyncMock())
        runpy.run_path(str(script), run_name="__main__")


@pytest.fixture(scope="module")
def pytest_run(tmp_path_factory):
    """The output and the test cases of one run over all test files, as a new project would run."""
    folder = tmp_path_factory.mktemp("samples")
    (folder / "pytest.ini").touch()
    for sample in TEST_FILES:
        (folder / f"{sample.module}.py").write_text(sample.text, encoding="utf-8")
    flags = "--junit-xml=report.xml", "--continue-on-collection-errors"
    command = [sys.executable, "-m", "pytest", *flags]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return run.stdout, list(ElementTree.parse(folder / "report.xml").iter("testcase"))


@pytest.mark.parametrize("sample", TEST_FILES, ids=str)
def test_a_test_file_passes(sample, pytest_run):
    output, cases = pytest_run
    own = [case for case in cases if case.get("classname").split(".")[0] == sample.module]
    assert own, output
    # A case that passed has no child element, such as failure, error or skipped.
    assert [problem.text for case in own for problem in case] == []


@pytest.mark.parametrize("sample", PYTHON + EXAMPLES, ids=str)
def test_only_public_names_are_imported(sample):
    for node in ast.walk(ast.parse(sample.text)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("jobcore"):
            assert node.module in PUBLIC_MODULES
            assert {alias.name for alias in node.names} <= {*import_module(node.module).__all__}


@pytest.mark.parametrize("sample", samples("yaml"), ids=str)
def test_a_manifest_is_accepted(sample, jobcore_sync_cluster):
    for document in yaml.safe_load_all(sample.text):
        if "apiVersion" in document:  # Anything else is an excerpt, which need only parse.
            stored = jobcore_sync_cluster.submit(document)
            Policy().overridden_by(stored["metadata"].get("annotations", {}))


# Links


def links(page):
    for token in tokens(page):
        for child in token.children or ():
            if target := child.attrs.get("href") or child.attrs.get("src"):
                yield urlsplit(target)


def sections(page):
    """Each heading's text, with the tokens up to the next heading."""
    stream, found, current = iter(tokens(page)), {}, []
    for token in stream:
        if token.type == "heading_open":
            current = found.setdefault(next(stream).content, [])
        else:
            current.append(token)
    return found


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in sections(page)}


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_relative_links_resolve(page):
    def resolves(link):
        target = page.parent / link.path if link.path else page
        return target.exists() and (not link.fragment or link.fragment in anchors(target))

    assert [link.geturl() for link in links(page) if not (link.scheme or resolves(link))] == []


@pytest.mark.parametrize(
    ("index", "pattern"), [("README.md", "docs/*.md"), ("examples/README.md", "examples/*.py")]
)
def test_an_index_leaves_nothing_out(index, pattern):
    page = ROOT / index
    assert set(ROOT.glob(pattern)) - {page.parent / link.path for link in links(page)} == set()


# The reference


def entries(title):
    """The names and flags that open a code span in the first column of a section's tables."""
    section = sections(REFERENCE)[f"`{title}`"]
    cells = [section[at + 2] for at, token in enumerate(section) if token.type == "tr_open"]
    spans = [span.content for cell in cells for span in cell.children if span.type == "code_inline"]
    return {re.match(r"[\w-]+", span)[0] for span in spans}


def commands():
    (action,) = [a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction)]
    return action.choices


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_the_reference_lists_exactly_the_public_names(module):
    assert entries(module) == set(import_module(module).__all__)


@pytest.mark.parametrize("command", commands())
def test_the_reference_lists_exactly_the_flags(command):
    flags = {flag for action in commands()[command]._actions for flag in action.option_strings}
    listed = {entry for entry in entries(f"jobcore {command}") if entry.startswith("-")}
    assert listed == flags - {"-h", "--help"}
