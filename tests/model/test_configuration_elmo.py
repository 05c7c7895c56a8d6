import copy
import json

import pytest

from elmo_hf import ElmoConfig, ElmoForSequenceClassification, ElmoForTokenClassification

from support.models import TAGGER, tiny_config


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "gelu"}, "'relu' or 'tanh'"),
        ({"cell_size": 100}, "below projection_size"),
        ({"filters": [[0, 4]]}, "filters must be"),
        ({"max_characters_per_token": 5}, "widest filter"),
        ({"num_hidden_layers": 0}, "num_hidden_layers"),
        ({"cell_clip": 0}, "cell_clip must be positive"),
        ({"format_version": 4}, "upgrade elmo-hf"),
        ({"head": "typo"}, "head must be .*, not 'typo'"),
        ({"task": "parsing"}, "task must be .*, not 'parsing'"),
        ({"head_gain": 24}, "head_gain must be a power of two"),
        ({"mix_gain": 0}, "mix_gain must be a power of two"),
    ],
)
def test_an_impossible_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ElmoConfig(**options)


def test_filters_may_be_tuples_and_are_saved_as_they_load():
    config = ElmoConfig(filters=((1, 4), (2, 8)))
    assert config.filters == [[1, 4], [2, 8]]


def test_a_config_comes_back_from_json_a_folder_and_a_subfolder(tmp_path):
    config = tiny_config(**TAGGER)
    config.to_json_file(tmp_path / "file.json")
    config.save_pretrained(tmp_path / "inner")
    assert json.loads(config.to_json_string())["cell_size"] == 12
    assert ElmoConfig.from_json_file(tmp_path / "file.json").to_dict() == config.to_dict()
    assert ElmoConfig.from_pretrained(tmp_path / "inner").to_dict() == config.to_dict()
    assert ElmoConfig.from_pretrained(tmp_path, subfolder="inner").to_dict() == config.to_dict()


def test_loading_takes_options_and_gives_back_those_that_it_does_not_know(model_folder):
    config, unused = ElmoConfig.from_pretrained(
        model_folder, mix_l2=0.5, num_labels=5, foreign=1, return_unused_kwargs=True
    )
    assert (config.mix_l2, len(config.id2label), len(config.label2id)) == (0.5, 5, 5)
    assert unused == {"foreign": 1}


def test_the_labels_follow_their_number():
    config = ElmoConfig(num_labels=5)
    config.num_labels = 3
    assert len(config.label_names) == len(config.id2label) == len(config.label2id) == 3


def test_one_config_builds_models_of_two_tasks():
    config = tiny_config(classifier_dropout=0.05)
    tagger = ElmoForTokenClassification(config)
    before = copy.deepcopy(tagger.config.to_dict())
    classifier = ElmoForSequenceClassification(config)
    alone = ElmoForSequenceClassification(tiny_config(classifier_dropout=0.05))
    assert tagger.config is config
    assert tagger.config.to_dict() == before
    assert classifier.config.to_dict() == alone.config.to_dict()
