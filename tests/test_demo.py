"""The demo and the HTML output, in a real browser."""

import re
import shutil

import pytest

import elmo_hf
from elmo_hf.io.documents import Document
from elmo_hf.io.records import Place
from elmo_hf.tasks.coreference.predictor import Mention, ResolvedText
from elmo_hf.tasks.rendering import render
from elmo_hf_cli import main
from elmo_hf_settings.tasks import TASKS

from support.models import MODELS, save
from support.task_data import trained

sync_api = pytest.importorskip("playwright.sync_api")
gradio_client = pytest.importorskip("gradio_client")
pytest.importorskip("gradio")

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "color_scheme": "dark"}
TEXT = "Ada loved Rome."
STORY = f"{TEXT} She left it at last."
MARKUP = "<i>x</i> &amp; ${1+1} {{value}} $a$ *b*"
SHOWN_MARKS = """marks => marks.map(
    mark => [mark.textContent, getComputedStyle(mark, "::after").content]
)"""
WITHOUT_LABELS = """shown => {
    shown = shown.cloneNode(true);
    for (const label of shown.querySelectorAll("small")) {
        label.previousSibling.textContent = label.previousSibling.textContent.slice(0, -1);
        label.remove();
    }
    return shown.textContent;
}"""
REDRAWN = """async () => {
    for (const next of [requestAnimationFrame, requestAnimationFrame, requestIdleCallback])
        await new Promise(resolve => next(resolve));
}"""
BACKGROUNDS = "all => all.map(x => getComputedStyle(x).backgroundColor)"
COLOURS = """all => all.map(x => [
    getComputedStyle(x).color, getComputedStyle(x.closest("mark") ?? x).backgroundColor
])"""
EXAMPLES = {  # each task's fields, and the marks that they give
    "answering": (
        {"Question": "Where?", "Passage": TEXT},
        [re.compile("Rome characters 10 to 14")],
    ),
    "roles": ({"Sentences": TEXT}, ["Ada ARG0", "loved V", "Rome ARG1"]),
    "coreference": ({"Document": STORY}, ["Ada 1", "Rome 2", "She 1", "it 2"]),
}

pytestmark = pytest.mark.skipif(not BROWSER, reason="no Chromium is on the PATH")
expect = sync_api.expect


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {task: trained(task, tmp_path_factory) for task in [*EXAMPLES, "classification"]}


@pytest.fixture(scope="module")
def phone():
    """One browser serves every test, as a phone in dark mode, where pages are hardest to read."""
    sync_api.expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_context(**PHONE)


@pytest.fixture(scope="module")
def encoder_folder(tmp_path_factory):
    return trained("similarity", tmp_path_factory)


@pytest.fixture(scope="module")
def pair_classifier_folder(tmp_path_factory):
    model = MODELS["classifier"](text_columns=["premise", "hypothesis"])
    return save(model, tmp_path_factory.mktemp("pairs"))


@pytest.fixture(scope="module")
def address(folders, model_folder, encoder_folder, pair_classifier_folder):
    """Run `elmo-hf demo`, which goes on serving after the command has returned."""
    served = []
    given = [*folders.values(), encoder_folder, pair_classifier_folder]
    models = [f"--model={model_folder}", *(f"--task-model={x}" for x in given)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gradio.Blocks.block_thread", lambda demo: served.append(demo))
        assert main(["demo", *models]) == 0
    [demo] = served
    assert demo.local_url.startswith("http://127.0.0.1:")
    yield demo.local_url
    demo.close()


@pytest.fixture(scope="module")
def demo(phone, address):
    page = phone.new_page()
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.goto(address)
    page.get_by_role("button", name="Tag", exact=True).wait_for()
    return page


@pytest.fixture(scope="module")
def file_tab(phone):
    return phone.new_page()


@pytest.fixture
def page_for(file_tab, folders, tmp_path, cli):
    """Give a function that opens the page which a task's command writes for a text."""

    def write_and_open(task, text, question="Who?"):
        (tmp_path / "text").write_text(text)
        options = [f"--model={folders[task]}"] if task in folders else []
        options += [f"--question={question}"] * (task == "answering")
        cli(TASKS[task].command, tmp_path / "text", *options, "--output", tmp_path / "a.html")
        file_tab.goto((tmp_path / "a.html").as_uri())
        return file_tab

    return write_and_open


def submit(demo, tab, button, fields):
    """Fill in a tab and press its button. Return the tab's panel."""
    demo.get_by_role("tab", name=tab, exact=True).click()
    demo.evaluate(REDRAWN)  # Gradio resets a tab's fields a moment after it opens
    panel = demo.get_by_role("tabpanel").filter(visible=True)
    for label, value in fields.items():
        panel.get_by_label(label, exact=True).fill(value)
    panel.get_by_role("button", name=button, exact=True).click()
    return panel


def try_task(demo, task, fields):
    return submit(demo, TASKS[task].form.title, TASKS[task].form.button, fields)


def contrast(text, background):
    """This is WCAG's ratio, which should be at least 4.5."""

    def luminance(colour):
        parts = [int(x) / 255 for x in re.findall(r"\d+", colour)[:3]]
        red, green, blue = (
            x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in parts
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted([luminance(text), luminance(background)])
    return (lighter + 0.05) / (darker + 0.05)


def assert_legible(page, shown):
    pairs = shown.locator("mark, small, dt, .scrolling td").evaluate_all(COLOURS)
    assert min(contrast(*pair) for pair in pairs) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def assert_the_legend_explains_each_colour(shown):
    colours = shown.locator(".legend dt").evaluate_all(BACKGROUNDS)
    assert sorted(colours) == sorted(set(shown.locator("mark").evaluate_all(BACKGROUNDS)))
    assert all(shown.locator(".legend dd").all_inner_texts())
    assert (
        shown.locator(".legend").bounding_box()["y"] < shown.locator(".marked").bounding_box()["y"]
    )


def test_the_demo_marks_and_explains_entities(demo):
    panel = try_task(demo, "tagging", {"Text": "Ada Lovelace <i>plays</i> in Rome & Paris."})
    expect(panel.locator(".legend")).to_have_text("PERa personLOCa place")
    assert demo.locator("body.dark").count()
    assert not panel.locator("i").count()
    assert_legible(demo, panel)


@pytest.mark.parametrize("task", EXAMPLES)
def test_the_demo_shows_a_tasks_marks_and_a_users_text_as_text(task, demo):
    fields, marks = EXAMPLES[task]
    panel = try_task(demo, task, fields)
    expect(panel.locator("mark")).to_have_text(marks)
    assert_legible(demo, panel)
    assert_the_legend_explains_each_colour(panel)

    try_task(demo, task, {next(iter(fields)): MARKUP})
    shown = panel.locator(".marked").filter(has_text="value")
    shown.wait_for()
    assert not panel.locator("i").count()
    assert MARKUP in shown.evaluate(WITHOUT_LABELS)


def test_the_demo_classifies(demo):
    panel = try_task(demo, "classification", {"Text": "Ada hated Rome."})
    expect(panel.locator("tr").first).to_have_text("labelbad")
    panel = submit(demo, "Classes 2", "Classify", {"Text": TEXT, "Second text": MARKUP})
    expect(panel.locator("td").last).to_have_text(MARKUP)


def test_the_demo_compares_two_texts(demo, encoder_folder):
    first, second = elmo_hf.load_encoder(encoder_folder).encode([TEXT, "Grace hated Oslo."])
    panel = try_task(demo, "similarity", {"Text": TEXT, "Second text": "Grace hated Oslo."})
    expect(panel.locator("td")).to_contain_text(f"{first @ second:.2f}")


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (" ", "The field 'Text' is empty"),
        ("it is raining", "No entities were found."),
        ("a" * 20_001, "The demo takes 20,000 characters."),
    ],
    ids=["empty", "nothing found", "too long"],
)
def test_a_message_takes_the_place_of_the_last_result(text, remark, demo):
    panel = try_task(demo, "tagging", {"Text": "She lives in Rome."})
    expect(panel.locator("mark")).to_have_text(["Rome LOC"])
    try_task(demo, "tagging", {"Text": text})
    expect(panel.locator(".message")).to_contain_text(remark)
    assert not panel.locator("mark").count()


def test_an_unforeseen_error_takes_the_last_result_away_too(demo, monkeypatch):
    panel = try_task(demo, "tagging", {"Text": "She lives in Oslo."})
    expect(panel.locator("mark")).to_have_text(["Oslo LOC"])
    monkeypatch.setattr("elmo_hf.demo.as_html", None)
    try_task(demo, "tagging", {})
    expect(panel.locator(".results")).to_contain_text("Something went wrong")
    assert not panel.locator("mark").count()


def test_senses_can_be_read_on_a_phone_and_an_absent_word_is_named(demo):
    panel = submit(
        demo, "Word senses", "Compare", {"Sentences, one a line": "We play\nA play\n" * 6}
    )
    expect(panel.locator("li")).to_have_text(["We [play]", "A [play]"] * 6)
    assert panel.locator("td").count() == 3 * 12 * 12
    assert panel.locator("td").first.evaluate("x => parseFloat(getComputedStyle(x).fontSize)") >= 12
    assert_legible(demo, panel)

    submit(demo, "Word senses", "Compare", {"Word": "<i>absent</i>"})
    remark = "'<i>absent</i>' is not a word of 'We play'. Each line must have it."
    expect(panel.locator(".results")).to_have_text(remark)


def test_the_api_gives_the_rows_of_the_commands(address, folders):
    client = gradio_client.Client(address, verbose=False, analytics_enabled=False)
    for task, folder in {"tagging": elmo_hf.BUNDLED_TAGGER, **folders}.items():
        options = {"question": "Where?"} if task == "answering" else {}
        [result] = getattr(elmo_hf, TASKS[task].loader)(folder).predict([STORY], **options)
        row = client.predict(text=STORY, **options, api_name=f"/{TASKS[task].command}")
        assert row == result.to_dict()
    same = client.predict(text=TEXT, text_pair=TEXT, api_name="/similarity")
    assert same == {"cosine": pytest.approx(1, abs=1e-5)}
    senses = client.predict(word="a", sentences="a b\nb a", api_name="/compare")
    assert [use["position"] for use in senses["uses"]] == [0, 1]
    assert senses["cosines"][0][0] == pytest.approx([1, 1], abs=1e-5)
    with pytest.raises(gradio_client.exceptions.AppError, match="is empty"):
        client.predict(text="", api_name="/tag")


def test_a_phone_shows_a_tab_for_every_task(demo):
    titles = {entry.form.title for entry in TASKS.values()}
    assert titles < set(demo.get_by_role("tab").filter(visible=True).all_inner_texts())


def test_by_default_the_demo_has_a_tab_for_each_bundled_model():
    from elmo_hf.demo import build

    parts = build().get_config_file()["components"]
    titles = [part["props"]["label"] for part in parts if part["type"] == "tabitem"]
    assert {x.form.title for x in TASKS.values() if x.bundled} < set(titles)
    assert "Word labels" in titles


def test_the_demo_refuses_a_model_that_it_has_no_tab_for(model_folder, tagger_folder, cli):
    models = ["--model", model_folder, "--tagger", tagger_folder, "--task-model", model_folder]
    assert "none of the tasks that the demo shows" in cli("demo", *models, status=1).err


@pytest.mark.parametrize(
    ("task", "label"), [("answering", "characters 0 to 3"), ("roles", "ARG0"), ("coreference", "1")]
)
def test_a_page_shows_the_marks_and_a_users_text_as_text(task, label, page_for):
    page = page_for(task, STORY if task == "coreference" else TEXT)
    words, shown_label = page.locator("mark").evaluate_all(SHOWN_MARKS)[0]
    assert words == "Ada"
    assert label in shown_label
    assert_legible(page, page)
    assert_the_legend_explains_each_colour(page)

    page = page_for(task, MARKUP, question=MARKUP)
    assert MARKUP in page.locator("body").inner_text()
    assert not page.locator("i").count()


@pytest.mark.parametrize(
    ("text", "remark"), [("", "There is no text."), ("x" * 200, "No entities were found.")]
)
def test_a_page_without_marks_says_why_and_fits_a_phone(text, remark, page_for):
    page = page_for("tagging", text)
    assert page.locator(".message").inner_text() == remark
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_many_clusters_on_a_page_each_have_a_colour(file_tab):
    clusters = [[Mention("a", 2 * n, 2 * n + 1)] for n in range(200)]
    document = Document(("a " * 200,), Place("text", 1))
    file_tab.set_content("".join(render([(document, ResolvedText("a " * 200, clusters))], "html")))
    assert len(set(file_tab.locator("mark").evaluate_all(BACKGROUNDS))) == 200
    assert_legible(file_tab, file_tab)


def test_an_answers_passage_is_cut_between_words(page_for):
    shown = page_for("answering", f"{'Meanwhile ' * 43}{TEXT}{' afterwards' * 43}").locator(
        ".marked"
    )
    _, *words = shown.inner_text().split()
    assert "…" in (words[0], words[-1])
    assert set(words) <= {"…", "Meanwhile", *TEXT.split(), "afterwards"}
