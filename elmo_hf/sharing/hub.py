"""Push a model and its card to the Hugging Face Hub."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, ModelCard, get_token
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

from elmo_hf.model.pretrained import ElmoPreTrainedModel

from .cards import CARD, LOCAL_NAME, make_card, plain_origin

STOCK_CARD = "This model card has been automatically generated."  # Transformers' blank form


class CardPublisher:
    """Add our card when a model is saved or pushed. `ElmoPreTrainedModel.publisher` holds one."""

    def add_card(self, model: ElmoPreTrainedModel, folder: Path) -> None:
        if not (folder / CARD).exists():
            make_card(model, plain_origin(model)).save(folder / CARD)

    def push(
        self,
        model: ElmoPreTrainedModel,
        repo_id: str,
        *,
        commit_message: str | None = None,
        commit_description: str | None = None,
        private: bool | None = None,
        token: bool | str | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        max_shard_size: int | str | None = "50GB",
        tags: Sequence[str] | None = None,
    ) -> str:
        """Push a model and its card, with the options of Transformers' `push_to_hub`."""
        api = HfApi(token=token)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        if revision and not revision.startswith("refs/pr") and not create_pr:
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        card = _existing_card(api, repo_id) or make_card(model, plain_origin(model))
        given = [tags] if isinstance(tags, str) else tags or []
        every_tag = [*(card.data.get("tags") or []), *(model.model_tags or []), *given]
        card.data["tags"] = list(dict.fromkeys(every_tag))
        with tempfile.TemporaryDirectory() as folder:
            card.save(Path(folder, CARD))
            model.save_pretrained(folder, max_shard_size=max_shard_size)
            return api.create_commit(
                repo_id,
                _additions(Path(folder), repo_id),
                commit_message=commit_message or "Upload an ELMo model",
                commit_description=commit_description,
                revision=revision,
                create_pr=create_pr,
            )


def push_folder(folder: Path, repo_id: str, private: bool | None = None) -> str:
    """Push a saved model without its checkpoints, and return its address."""
    kept = f"The model is safe in {folder}; push it later with `hf upload {repo_id} {folder}`"
    if not get_token():
        raise PermissionError(f"no Hub token: run `hf auth login`, or set HF_TOKEN. {kept}")
    try:
        api = HfApi()
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        additions = _additions(folder, url.repo_id)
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


def _existing_card(api: HfApi, repo_id: str) -> ModelCard | None:
    """Return a repository's card, or None if it has none or only Transformers' blank form."""
    try:
        card = ModelCard.load(api.hf_hub_download(repo_id, CARD))
    except EntryNotFoundError:
        return None
    return None if STOCK_CARD in card.text else card


def _additions(folder: Path, repo_id: str) -> list[CommitOperationAdd]:
    """List a folder's files for a commit. The card's snippet is changed to name the repository."""
    card = (folder / CARD).read_text(encoding="utf-8").replace(LOCAL_NAME, f'name = "{repo_id}"')
    files = (x for x in sorted(folder.glob("[!.]*")) if x.is_file() and x.name != CARD)
    additions = [CommitOperationAdd(file.name, file) for file in files]
    return [*additions, CommitOperationAdd(CARD, card.encode())]
