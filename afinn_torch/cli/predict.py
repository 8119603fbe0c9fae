"""`afinn predict`: an answer for every row of a table."""

import argparse
from pathlib import Path

from afinn_torch.cli.config_options import add_model_argument, model_from_args
from afinn_torch.cli.output_options import output_file
from afinn_torch.cli.scoring import add_table_argument, table_for

_NOTES = ("", "no rule fits", "outside the training data", "no rule fits; outside the training data")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_table_argument(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .csv, .tsv, .parquet or .xlsx file")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from afinn_features.tables import check_table_name, write_table
    from afinn_features.tables.names import counted

    check_table_name(args.out)
    with output_file(args):
        rules = model_from_args(args)
        table, cases = table_for(rules, args)
        measured = cases.measured
        found = rules.explain(table if measured.all() else table[measured]).to_frame()
        unfit, outside = found.pop("no_rule_fits"), found.pop("outside")
        notes = pd.Series(_NOTES).take((unfit + 2 * outside).to_numpy()).set_axis(table.index[measured])
        answers = found.filter(regex="^(prediction|p_)").set_axis(notes.index)
        if rules.classes:  # as text, or blank rows would turn class 1 into 1.0
            answers["prediction"] = answers["prediction"].astype("category").cat.rename_categories(str)
        notes = notes.reindex(table.index).where(measured, "not measured: " + cases.status)
        write_table(pd.concat([cases.id_columns, answers.reindex(table.index), notes.rename("note")], axis=1), args.out)

    print(f"Wrote {counted(len(table), 'row')} to {args.out}")
    fallback = '"otherwise" decides' if rules.model.otherwise else "the nearest rules decide"
    for count, remark in (
        ((~measured).sum(), "could not be measured: their scores are blank"),
        (outside.sum(), "outside the training data: do not trust their answers"),
        (unfit.sum(), f"that no rule fits: {fallback}"),
    ):
        if count:
            print(f"  {counted(int(count), 'row')} {remark}")
