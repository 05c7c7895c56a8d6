"""Pushing to the Hugging Face Hub, with a full card whichever way it is done."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, ModelCard, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from transformers.dynamic_module_utils import custom_object_save

from ..modeling_elmo import ElmoModel
from ..training.stock_trainer import calling_trainer
from .cards import CARD, LOCAL_NAME, make_card, plain_origin, write_card

_STOCK_CARD = "This model card has been automatically generated."  # as Transformers writes
_SCORE = re.compile("eval_(?!.*time$|.*per_second$).*")  # in a Trainer's log


def push_folder(folder: Path, repo_id: str, private: bool | None = None) -> str:
    """Push a saved model without its checkpoints, and return its address."""
    kept = f"The model is safe in {folder}; push it later with `hf upload {repo_id} {folder}`"
    if not get_token():
        raise PermissionError(f"no Hub token: run `hf auth login`, or set HF_TOKEN. {kept}")
    try:
        api = HfApi()
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        files = (file for file in sorted(folder.glob("[!.]*")) if file.is_file())
        contents: dict[str, Any] = {file.name: file for file in files}
        contents[CARD] = _for_hub((folder / CARD).read_text(encoding="utf-8"), url.repo_id)
        additions = [CommitOperationAdd(name, content) for name, content in contents.items()]
        api.create_commit(url.repo_id, additions, commit_message="Upload an ELMo model")
    except HFValidationError as error:
        raise ValueError(
            f"{repo_id!r} is not a repository name, such as user/model. {kept}"
        ) from error
    except HfHubHTTPError as error:
        causes = {401: "the token is not valid", 403: "the token has no permission to write there"}
        cause = causes.get(error.response.status_code, str(error))
        raise OSError(f"the Hub refused {repo_id}: {cause}. {kept}") from error
    except Exception as error:  # which HTTP library raises differs with huggingface_hub's version
        raise ConnectionError(f"could not reach the Hub ({error}). {kept}") from error
    return str(url)


def after_saving(model: Any, folder: Path) -> None:
    _add_stock_source(model, folder)
    if not (folder / CARD).exists():
        write_card(folder, model, plain_origin(model))
    if (trainer := calling_trainer()) and trainer.model is model:
        _keep_the_card_full(trainer)


def before_pushing(model: Any, folder: Path, repo_id: str) -> None:
    """Before Transformers uploads a folder: put a full card in place of its blank form."""
    _add_stock_source(model, folder)
    form = ModelCard.load(folder / CARD) if (folder / CARD).exists() else None
    if form is None or _STOCK_CARD in form.text:
        card = make_card(model, plain_origin(model))
        _keep_tags(card, form or card)
        (folder / CARD).write_bytes(_for_hub(str(card), repo_id))


def _keep_the_card_full(trainer: Any) -> None:
    """A `Trainer` writes its own card over the model's just before it pushes, and calls no hook.
    So this one instance is made to put ours back, with its own account of the training."""
    if "create_model_card" not in vars(trainer):
        trainer.create_model_card = partial(_create_card, trainer)
    if trainer.args.push_to_hub and not Path(trainer.args.output_dir, CARD).exists():
        trainer.create_model_card()  # for the pushes during training


def _create_card(trainer: Any, *args: Any, **kwargs: Any) -> None:
    type(trainer).create_model_card(trainer, *args, **kwargs)
    if not trainer.is_world_process_zero():
        return
    path, model = (
        Path(trainer.args.output_dir, CARD),
        trainer.accelerator.unwrap_model(trainer.model),
    )
    theirs, origin = (
        ModelCard.load(path),
        plain_origin(model, "Trained with Transformers' Trainer."),
    )
    given = {name: x for name in ("language", "license") if (x := theirs.data.get(name))}
    last: Any = next((x for x in trainer.state.log_history[::-1] if "eval_loss" in x), {})
    scores = {
        name: x for name, x in last.items() if _SCORE.fullmatch(name) and isinstance(x, float)
    }
    results = [("The evaluation set", name.removeprefix("eval_"), x) for name, x in scores.items()]
    card = make_card(model, replace(origin, **given), results)
    _keep_tags(card, theirs)
    card.data["datasets"] = theirs.data.get("datasets")
    card.text += "".join(theirs.text.partition("\n## Training procedure")[1:])
    path.write_bytes(_for_hub(str(card), trainer.hub_model_id))


def _keep_tags(card: ModelCard, replaced: ModelCard) -> None:
    card.data["tags"] = list(dict.fromkeys([*card.data["tags"], *replaced.data.get("tags", [])]))


def _add_stock_source(model: Any, folder: Path) -> None:
    """Saving a subclass copies no source, though its `auto_map` names our classes."""
    if type(model).__module__ != ElmoModel.__module__:
        custom_object_save(ElmoModel, folder)


def _for_hub(card: str, repo_id: str | None) -> bytes:
    return (card.replace(LOCAL_NAME, f'name = "{repo_id}"') if repo_id else card).encode()
