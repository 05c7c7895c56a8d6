import pytest


def roughly(value):
    """Stand for a row of JSON whose fractions may differ in their last digits."""
    if isinstance(value, dict):
        return {key: roughly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [roughly(item) for item in value]
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value
