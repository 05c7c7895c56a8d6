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
