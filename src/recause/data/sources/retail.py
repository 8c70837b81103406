"""Online Retail (Chen et al. 2012): a year of a British gift shop's invoices."""

from io import BytesIO

import numpy as np
import pandas as pd

from recause.data.columns import ID, ITEM
from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources.core import TimedSource
from recause.data.sources.files import SourceFiles
from recause.data.sources.tables import index_ids, require_rows
from recause.data.user_log.frames import with_features
from recause.errors import RecauseError

_FILE = "Online Retail.xlsx"
_COLUMNS = ["InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "CustomerID"]


def read_log(files: SourceFiles) -> Log:
    """Read the purchases of known customers. Each is a click, and its reward is its quantity."""
    table = _read_sheet(files)
    is_return = table["InvoiceNo"].str.startswith("C", na=False)
    is_anonymous = table["CustomerID"].isna() & ~is_return
    counts = {
        "Rows in the file": len(table),
        "Returns, which are dropped": int(is_return.sum()),
        "Other rows without a customer, which are dropped": int(is_anonymous.sum()),
    }
    table = table[~is_return & ~is_anonymous]
    if table.empty:
        raise RecauseError(f"{_FILE} has no purchase by a known customer.")
    quantity = pd.to_numeric(table["Quantity"], errors="coerce")
    date = pd.to_datetime(table["InvoiceDate"], format="ISO8601", errors="coerce")
    for name, holds, expected in (
        ("CustomerID", table["CustomerID"].str.fullmatch(r"\d{1,18}"), "a whole number"),
        ("StockCode", table["StockCode"].notna(), "a code"),
        ("Quantity", np.isfinite(quantity), "a number"),
        ("InvoiceDate", date.notna(), "a date"),
    ):
        require_rows(holds, _FILE, table[name], expected)

    (user_ids, [user]), (item_ids, [item]) = index_ids(table["CustomerID"].astype(int)), index_ids(table["StockCode"])
    rows = log_rows(user, item, True, quantity, (date - pd.Timestamp(0)).dt.total_seconds())
    log = Log(rows=rows, users=vocabulary(user_ids), items=vocabulary(item_ids), counts=counts)
    # An item's description changes now and then, so it takes its commonest.
    titles = table.value_counts(["StockCode", "Description"]).index.to_frame(index=False, name=[ID, "title"])
    return with_features(log, ITEM, titles.drop_duplicates(ID), ID) if len(titles) else log


def _read_sheet(files: SourceFiles) -> pd.DataFrame:
    from python_calamine import CalamineError  # only the workflow extra has it

    try:
        return pd.read_excel(BytesIO(files.read(_FILE)), engine="calamine", usecols=_COLUMNS, dtype=str)
    except (CalamineError, ValueError) as error:
        raise RecauseError(f"Cannot read {_FILE}: {error}") from error


SOURCES = [TimedSource("retail", read_log)]
