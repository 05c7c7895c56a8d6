"""The demo and the HTML output, in a real browser."""

import re
import shutil

import pytest

from support.task_data import trained

sync_api = pytest.importorskip("playwright.sync_api")
pytest.importorskip("gradio")

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "<i>x</i> &amp; ${1+1} {{value}} $a$ *b*"
SHOWN_MARKS = """marks => marks.map(
    mark => [mark.textContent, getComputedStyle(mark, "::after").content]
)"""
WITHOUT_LABELS = """shown => {
    for (const label of shown.querySelectorAll("small")) {
        label.previousSibling.textContent = label.previousSibling.textContent.slice(0, -1);
        label.remove();
    }
    return shown.textContent;
}"""

pytestmark = pytest.mark.skipif(not BROWSER, reason="no Chromium is on the PATH")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {task: trained(task, tmp_path_factory) for task in ("answering", "roles", "coreference")}


@pytest.fixture(scope="module")
def open_page():
    """Give a function that shows an address. All tests share one tab, since a new one is slow."""
    with sync_api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page()

        def show(address):
            page.unroute_all()
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.goto(address)
            return page

        yield show


def try_entities_and_senses(page):
    page.get_by_label("Text", exact=True).fill("Ada <i>plays</i> in Rome & Paris.")
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_text(re.compile("^(PER|LOC)$")).first.wait_for()
    assert not page.locator("i").count()

    page.get_by_role("tab", name="Word senses").click()
    page.get_by_role("button", name="Compare").click()
    page.locator("img[src^='data:image/png']").wait_for()
    page.get_by_label("Word", exact=True).fill("<i>absent</i>")
    page.get_by_role("button", name="Compare").click()
    page.get_by_text("'<i>absent</i>' is not a word of").wait_for()


def try_task(page, tab, button, fields, expected):
    """Check a tab's marks, and then that markup in the last of `fields` stays text."""
    page.get_by_role("tab", name=tab).click()
    panel = page.get_by_role("tabpanel").filter(visible=True)
    for label, value in fields.items():
        panel.get_by_label(label, exact=True).fill(value)
    panel.get_by_role("button", name=button, exact=True).click()
    sync_api.expect(panel.locator("mark")).to_have_text(expected, timeout=30_000)

    panel.get_by_label(list(fields)[-1], exact=True).fill(MARKUP)
    panel.get_by_role("button", name=button, exact=True).click()
    shown = panel.locator(".marked").filter(has_text="value")
    shown.wait_for()
    assert not panel.locator("i").count()
    assert MARKUP in shown.evaluate(WITHOUT_LABELS)


def test_the_demo_shows_every_task(
    open_page, folders, model_folder, tagger_folder, cli, monkeypatch
):
    def browse(demo):
        assert demo.local_url.startswith("http://127.0.0.1:")
        try:
            page = open_page(demo.local_url)
            try_entities_and_senses(page)
            text = "Ada loved Rome."
            asked = {"Passage": text, "Question": "Where?"}
            try_task(page, "Answers", "Answer", asked, [re.compile("Rome characters 10 to 14")])
            frames = ["Ada ARG0", "loved V", "Rome ARG1"]
            try_task(page, "Frames", "Find frames", {"Sentences": text}, frames)
            document = {"Document": f"{text} She left it at last."}
            try_task(page, "Clusters", "Resolve", document, ["Ada 1", "Rome 2", "She 1", "it 2"])
            visited.append(demo)
        finally:
            demo.close()

    visited = []
    monkeypatch.setattr("gradio.Blocks.block_thread", browse)  # where the command waits
    models = (f"--task-model={folder}" for folder in folders.values())
    cli("demo", "--model", model_folder, "--tagger", tagger_folder, *models)
    assert visited


def test_the_demo_refuses_a_model_that_it_has_no_tab_for(model_folder, tagger_folder, cli):
    models = ["--model", model_folder, "--tagger", tagger_folder, "--task-model", model_folder]
    assert "none of the tasks that the demo shows" in cli("demo", *models, status=1).err


@pytest.mark.parametrize(
    ("task", "command", "label"),
    [
        ("answering", ["answer", "--question=Who?"], "characters 0 to 3"),
        ("roles", ["roles"], "ARG0"),
        ("coreference", ["coreference"], "1"),
    ],
)
def test_a_page_shows_the_marks_and_a_users_text_as_text(
    task, command, label, open_page, folders, tmp_path, cli
):
    def page_for(text, *options):
        (tmp_path / "text").write_text(text)
        cli(
            *command,
            *options,
            tmp_path / "text",
            "--model",
            folders[task],
            "--output",
            tmp_path / "a.html",
        )
        return open_page((tmp_path / "a.html").as_uri())

    page = page_for("Ada loved Rome." + " She left it at last." * (task == "coreference"))
    words, shown_label = page.locator("mark").evaluate_all(SHOWN_MARKS)[0]
    assert words == "Ada"
    assert label in shown_label

    page = page_for(MARKUP, *[f"--question={MARKUP}"] * (task == "answering"))
    assert MARKUP in page.locator("body").inner_text()
    assert not page.locator("i").count()
