"""These files tell sentence-transformers to take an encoder's own vector, and not to pool."""

import json
import os
from pathlib import Path

MODULE = "sentence_transformers.base.modules.transformer.Transformer"
FILES = {
    "modules.json": [{"idx": 0, "name": "0", "path": "", "type": MODULE}],
    "sentence_bert_config.json": {
        "transformer_task": "feature-extraction",
        "modality_config": {"text": {"method": "forward", "method_output_name": "pooler_output"}},
        "module_output_name": "sentence_embedding",
    },
}


def save_sentence_transformers_files(folder: str | os.PathLike[str]) -> None:
    for name, content in FILES.items():
        Path(folder, name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
