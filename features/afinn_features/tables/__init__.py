"""The contract between the stages: reading a table, the roles of its columns, and writing it whole."""

from afinn_features.tables.cases import Roster, find_cases
from afinn_features.tables.cohort import Cohort, load_cohort, make_cohort
from afinn_features.tables.provenance import refuse_other_extraction
from afinn_features.tables.reading import read_table
from afinn_features.tables.roles import ColumnRoles
from afinn_features.tables.writing import check_table_name, csv_text, spreadsheet_safe, write_table

__all__ = [
    "Cohort",
    "ColumnRoles",
    "Roster",
    "check_table_name",
    "csv_text",
    "find_cases",
    "load_cohort",
    "make_cohort",
    "read_table",
    "refuse_other_extraction",
    "spreadsheet_safe",
    "write_table",
]
