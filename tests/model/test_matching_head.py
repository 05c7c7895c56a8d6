import random
import string

import elmo_hf

from support.task_data import question


def test_it_learns_to_find_a_word_of_the_question_that_it_has_never_seen(model_folder, tmp_path):
    def rows(seed, count):
        draw = random.Random(seed)
        for _ in range(count):
            words = ["".join(draw.sample(string.ascii_lowercase, 7)) for _ in range(8)]
            index = draw.randrange(7)
            yield question(f"After {words[index].upper()}?", " ".join(words), words[index + 1])

    options = {"task": "answering", "model": model_folder, "lstm_size": 8, "epochs": 4}
    record = elmo_hf.finetune(list(rows(0, 200)), list(rows(1, 40)), tmp_path, **options)
    assert record["exact_match"] > 0.9  # a guess gets one in seven
