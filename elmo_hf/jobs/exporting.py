"""Write a model in another tool's format."""

from pathlib import Path

from elmo_hf.published import resolve


def export(model: str | Path, output: str | Path, format: str) -> None:
    """Write a model for another tool.

    Args:
        model: A folder or a name, as `load` takes it.
        output: A new or empty folder for "bilm-tf", or a file for "onnx".
        format: AllenNLP reads "bilm-tf" too, and "onnx" needs the extra of that name.

    >>> export("bundled", "example-export", "bilm-tf")
    """
    if format == "onnx":
        from elmo_hf.conversion.export_onnx import export_onnx

        export_onnx(resolve(model), Path(output))
    elif format == "bilm-tf":
        from elmo_hf.conversion.export_bilm_tf import export_bilm_tf

        export_bilm_tf(resolve(model), Path(output))
    else:
        raise ValueError(f"format must be 'bilm-tf' or 'onnx', not {format!r}")
