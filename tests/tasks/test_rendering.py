import re

from hypothesis import given
from hypothesis import strategies as st

from elmo_hf.tasks.rendering import marked
from elmo_hf.tasks.result import Mark, View


def test_marks_may_lie_inside_and_beside_each_other():
    marks = [Mark(0, 3, "1"), Mark(0, 9, "2"), Mark(4, 9, "3"), Mark(9, 10, "4")]
    assert marked(View("her notes!", marks), "text") == "[[her 1] [notes 3] 2][! 4]"


def test_a_users_text_and_labels_stay_text():
    view = View("<b>\x1b[2J & co", [Mark(0, 3, '"><i>\x1b')])
    page = marked(view, "html")
    assert page.count("<") == page.count(">") == 2
    assert "&lt;b&gt;" in page
    assert "\x1b" not in page + marked(view, "text")


def test_on_a_terminal_labels_differ_in_colour_and_an_outer_mark_keeps_its_own():
    labels = ["V", "ARG0", "ARG1", *map(str, range(15))]
    shown = marked(View("a" * 18, [Mark(n, n + 1, x) for n, x in enumerate(labels)]), "colour")
    assert len(set(re.findall(r"\[1;([\d;]+)m", shown))) == len(labels)
    nested = marked(View("her notes", [Mark(0, 9, "1"), Mark(0, 3, "2")]), "colour")
    outer, inner, again = re.findall(r"\[1;([\d;]+)m", nested)
    assert outer == again != inner


@given(*[st.lists(st.text("abé", min_size=1, max_size=150), max_size=8)] * 2)
def test_an_excerpt_has_whole_words_and_shows_where_it_is_cut(before, after):
    text = " ".join([*before, "X", *after])
    excerpt = View(text, [Mark(text.index("X"), text.index("X") + 1, "answer")]).excerpt()
    [mark] = excerpt.marks
    assert excerpt.text[mark.start : mark.end] == "X"
    assert f" {excerpt.text.strip('… ')} " in f" {text} "
    assert ("…" in excerpt.text) == (excerpt.text != text)


def test_an_excerpt_of_a_script_without_spaces_ends_at_punctuation():
    excerpt = View("我住在北京。" * 100, [Mark(303, 305, "answer")]).excerpt()
    assert excerpt.text.startswith("… 我住在")
    assert excerpt.text.endswith("北京 …")
