"""Reading a table for finished rules to score."""

import pandas as pd

from afinn_features.files import StrPath
from afinn_features.tables import read_table, refuse_other_extraction
from afinn_torch.data.inputs import NumberInput
from afinn_torch.rules.schema import Model


def read_table_for(model: Model, path: StrPath, id_column: str | None) -> pd.DataFrame:
    """The table with the model's inputs read as it expects them. One extracted with other settings is refused."""
    numbers = [spec.name for spec in model.inputs if isinstance(spec, NumberInput) and not spec.levels]
    levels = {spec.name: [level for level in spec.levels if level is not None] for spec in model.inputs if spec.levels}
    table = read_table(path, numbers=numbers, levels=levels, text=[id_column] if id_column else [], blank_rows=True)
    refuse_other_extraction(table, model.extraction)
    return table
