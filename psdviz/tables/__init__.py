"""Read tables and images as instruments and spreadsheets save them, and write CSV that is safe to open."""

from psdviz.tables.images import read_image
from psdviz.tables.reading import read_table
from psdviz.tables.sources import MAX_BYTES
from psdviz.tables.table import Table
from psdviz.tables.writing import csv_text

__all__ = ["MAX_BYTES", "Table", "csv_text", "read_image", "read_table"]
