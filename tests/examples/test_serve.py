import json
import runpy
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

import elmo_hf
from elmo_hf_settings.tasks import TASKS

from support.comparing import roughly
from support.task_data import CASES, trained

uvicorn = pytest.importorskip("uvicorn")

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "serve.py"))


@contextmanager
def serving(model):
    """Yield a function that posts to the example on loopback, and gives the status and the JSON."""
    server = uvicorn.Server(uvicorn.Config(EXAMPLE["build"](str(model)), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()

        def post(texts):
            connection = HTTPConnection(*listener.getsockname(), timeout=60)
            headers = {"Content-Type": "application/json", "Connection": "close"}
            connection.request("POST", "/predict", json.dumps({"texts": texts}), headers)
            with connection.getresponse() as response:
                return response.status, json.load(response)

        try:
            yield post
        finally:
            server.should_exit = True
            thread.join()


@pytest.mark.parametrize("task", TASKS)
def test_concurrent_requests_each_get_their_own_results(task, tmp_path_factory):
    model = elmo_hf.BUNDLED_TAGGER if task == "tagging" else trained(task, tmp_path_factory)
    texts = [" ".join(case) + "." + " She left it." * (n % 3) for n, case in enumerate(CASES)]
    if task == "answering":
        texts = [("Who?", text) for text in texts]
    requests = [texts[n : n + n % 4] for n in range(len(texts))]
    predictor = getattr(elmo_hf, TASKS[task].loader)(model)
    rows = [json.loads(json.dumps(result.to_dict())) for result in predictor.predict(texts)]
    with serving(model) as post, ThreadPoolExecutor(8) as clients:
        answers = list(clients.map(post, requests))
    assert answers == [(200, roughly(rows[n : n + n % 4])) for n in range(len(texts))]


def test_a_bad_request_is_refused_with_its_cause_and_the_server_goes_on(tmp_path_factory):
    with serving(trained("classification", tmp_path_factory)) as post:
        assert post("Rome")[0] == post([1])[0] == 422
        status, refusal = post(["a " * 100_001])
        assert status == 422
        assert "over the limit" in refusal["detail"]
        status, [row] = post([__file__])
        assert (status, row["text"]) == (200, __file__)  # a text is never taken for a file


def test_a_model_without_a_task_is_not_served(model_folder):
    with pytest.raises(SystemExit, match="has no task"):
        EXAMPLE["build"](str(model_folder))
