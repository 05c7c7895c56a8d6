"""Write a model in another tool's format."""

from importlib.util import find_spec
from pathlib import Path

from elmo_hf.published import resolve


def export(model: str | Path, output: str | Path, format: str) -> None:
    """Write a model for another tool, or as a folder that runs by itself.

    Args:
        model: A folder or a name, as `load` takes it. For "standalone", "bundled" is the tagger.
        output: A new or empty folder, or a file for "onnx".
        format: "standalone", "onnx" or "bilm-tf", which AllenNLP reads too. The first two need the
            `onnx` extra.

    >>> export("bundled", "example-export", "bilm-tf")
    """
    if format in ("standalone", "onnx") and not find_spec("onnx"):
        raise ValueError('exporting needs onnx: pip install "elmo-hf[onnx]"')
    if format == "standalone":
        from .standalone.job import export_standalone

        export_standalone(model, Path(output))
    elif format == "onnx":
        from elmo_hf.conversion.export_onnx import export_onnx

        export_onnx(resolve(model), Path(output))
    elif format == "bilm-tf":
        from elmo_hf.conversion.export_bilm_tf import export_bilm_tf

        export_bilm_tf(resolve(model), Path(output))
    else:
        raise ValueError(f"format must be 'standalone', 'onnx' or 'bilm-tf', not {format!r}")
