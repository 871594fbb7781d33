"""Read CSV and TSV files as spreadsheets save them, and write CSV that is safe to open in one."""

from psdviz.tables.reading import MAX_BYTES, read_table
from psdviz.tables.table import Table
from psdviz.tables.writing import csv_text

__all__ = ["MAX_BYTES", "Table", "csv_text", "read_table"]
