"""The demo, in a real browser."""

import re
import shutil

import pytest

sync_api = pytest.importorskip("playwright.sync_api")
pytest.importorskip("gradio")

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.mark.skipif(not BROWSER, reason="no Chromium is on the PATH")
def test_the_demo_tags_text_and_draws_senses(
    model_folder, tagger_folder, cli, monkeypatch, tmp_path
):
    def browse(demo):
        assert demo.local_url.startswith("http://127.0.0.1:")
        with sync_api.sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page()
            page.route(lambda url: not url.startswith(demo.local_url), lambda route: route.abort())
            page.goto(demo.local_url)
            page.get_by_label("Text", exact=True).fill("Ada <i>plays</i> in Rome & Paris.")
            page.get_by_role("button", name="Tag", exact=True).click()
            page.get_by_text(re.compile("^(PER|LOC)$")).first.wait_for()
            assert not page.locator("i").count()
            page.screenshot(path=tmp_path / "entities.png")

            page.get_by_role("tab", name="Word senses").click()
            page.get_by_role("button", name="Compare").click()
            page.locator("img[src^='data:image/png']").wait_for()
            page.screenshot(path=tmp_path / "senses.png")
            page.get_by_label("Word", exact=True).fill("<i>absent</i>")
            page.get_by_role("button", name="Compare").click()
            page.get_by_text("'<i>absent</i>' is not a word of").wait_for()
        visited.append(demo)
        demo.close()

    visited = []
    monkeypatch.setattr("gradio.Blocks.block_thread", browse)  # where the command waits
    cli("demo", "--model", model_folder, "--tagger", tagger_folder)
    assert visited
