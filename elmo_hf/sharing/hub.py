"""Pushing to the Hugging Face Hub."""

from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, ModelCard, get_token
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

from .cards import CARD, LOCAL_NAME, make_card, plain_origin

_STOCK_CARD = "This model card has been automatically generated."  # as Transformers writes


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


def push_missing_card(model: Any, repo_id: str, private: bool | None, token: Any) -> None:
    """Go before `push_to_hub`, which keeps a card that it finds, and else writes a blank form."""
    api = HfApi(token=token)
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
    try:
        if _STOCK_CARD not in ModelCard.load(repo_id, token=token).text:
            return
    except EntryNotFoundError:
        pass
    card = _for_hub(str(make_card(model, plain_origin(model))), repo_id)
    api.upload_file(path_or_fileobj=card, path_in_repo=CARD, repo_id=repo_id)


def _for_hub(card: str, repo_id: str) -> bytes:
    return card.replace(LOCAL_NAME, f'name = "{repo_id}"').encode()
