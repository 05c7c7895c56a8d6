"""What a model does for a user's own `Trainer`, which it cannot otherwise see or reach."""

import sys
import traceback
from typing import Any

from transformers.utils import logging

logger = logging.get_logger("transformers.models.elmo")  # so that Transformers' verbosity applies


def advise_on_a_new_head(model: Any, report: dict[str, Any]) -> None:
    new = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    frozen = model.config.use_elmo and model.config.freeze_bilm
    if frozen and new & {"classifier.weight", "score.weight"}:
        logger.warning_once(
            "ELMo is frozen and this head is new: BERT's learning rate, 2e-5, will not train it.\n"
            "Give Trainer optimizers=(elmo_hf.create_optimizer(model), None), and load a tagger "
            'with head="crf".'
        )


def refuse_label_smoothing(why: str) -> None:
    """Trainer withholds the labels, and would then fail on logits that it cannot smooth."""
    trainer = calling_trainer()
    if trainer and trainer.label_smoother and not trainer.compute_loss_func:
        raise ValueError(
            f"label_smoothing_factor must be 0 for {why}: Trainer cannot smooth its loss"
        )


def calling_trainer() -> Any:
    """The `Trainer` whose method is running, if any."""
    if module := sys.modules.get("transformers.trainer"):
        for frame, _ in traceback.walk_stack(None):
            in_its_file = frame.f_globals is vars(module)
            if in_its_file and isinstance(trainer := frame.f_locals.get("self"), module.Trainer):
                return trainer
    return None
