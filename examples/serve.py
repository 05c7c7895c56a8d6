"""This serves the model of any task as JSON. It needs `pip install fastapi uvicorn`.

    python examples/serve.py [MODEL] [--host ADDRESS] [--port N]
    curl localhost:8000/predict --json '{"texts": ["Ada Lovelace lived in London."]}'

A classifier of pairs takes [text, text] in place of a text, and an answerer [question, passage].
"""

import argparse
import json

import uvicorn
from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel
from transformers import AutoConfig

import elmo_hf

LOADERS = {
    "tagging": elmo_hf.load_tagger,
    "classification": elmo_hf.load_classifier,
    "similarity": elmo_hf.load_encoder,
    "answering": elmo_hf.load_answerer,
    "roles": elmo_hf.load_role_labeller,
    "coreference": elmo_hf.load_resolver,
}


class Request(BaseModel):
    texts: list[str | tuple[str, str]]


def build(model: str) -> FastAPI:
    task = AutoConfig.from_pretrained(model, trust_remote_code=False).task
    if task not in LOADERS:
        raise SystemExit(f"{model} has no task: `elmo-hf finetune` trains it for one")
    predictor, app = LOADERS[task](model), FastAPI()

    @app.post("/predict")
    def predict(request: Request) -> Response:  # not async, so FastAPI gives each request a thread
        try:
            rows = [result.to_dict() for result in predictor.predict(request.texts)]
        except (TypeError, ValueError) as error:
            raise HTTPException(422, str(error)) from error
        return Response(json.dumps(rows), media_type="application/json")

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve a model as JSON.")
    parser.add_argument("model", nargs="?", default=elmo_hf.BUNDLED_TAGGER)
    parser.add_argument("--host", default="127.0.0.1", help="by default, only this machine")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    uvicorn.run(build(arguments.model), host=arguments.host, port=arguments.port)
