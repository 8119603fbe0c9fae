"""`afinn predict`: an answer for every row of a table."""

import argparse
from pathlib import Path

from afinn_torch.cli.config_options import add_model_argument, model_from_args
from afinn_torch.cli.output_options import output_file
from afinn_torch.cli.scoring import add_table_argument, table_for

_LISTED_REASONS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_table_argument(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .csv, .tsv, .parquet or .xlsx file")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from afinn_features.tables import check_table_name, write_table
    from afinn_features.tables.names import counted
    from afinn_torch.rules.page import one_line

    check_table_name(args.out)
    with output_file(args):
        rules = model_from_args(args)
        table, cases = table_for(rules, args)
        measured = cases.measured
        found = rules.explain(table if measured.all() else table[measured])
        answers, notes = found.answer_frame(), pd.Series(found.notes, found.ids).astype(object)
        if rules.classes:  # as text, or blank rows would turn class 1 into 1.0
            answers["prediction"] = answers["prediction"].astype("category").cat.rename_categories(str)
        notes = notes.reindex(table.index).where(measured, "not measured: " + cases.status)
        write_table(pd.concat([cases.id_columns, answers.reindex(table.index), notes.rename("note")], axis=1), args.out)

    print(f"Wrote {counted(len(table), 'row')} to {args.out}")
    if unmeasured := int((~measured).sum()):
        print(f"  {counted(unmeasured, 'row')} could not be measured: their scores are blank")
    if reasons := found.cautions.counts():
        print(f"  {counted(found.cautions.n_doubtful, 'row')} outside the training data: do not trust their answers")
        for phrase, count in reasons[:_LISTED_REASONS]:
            print(f"    {counted(count, 'row')}: {one_line(phrase)}")
        if len(reasons) > _LISTED_REASONS:
            print("    The note column has the rest.")
    if unfit := int(found.no_rule_fits.sum()):
        fallback = '"otherwise" decides' if rules.model.otherwise else "the nearest rules decide"
        print(f"  {counted(unfit, 'row')} that no rule fits: {fallback}")
