"""The sales in the Parquet files of the landing folder that are new, merged on their grain into $SERVED."""

import os
from pathlib import Path

import dlt
import pyarrow.parquet as pq

TIMES = {name: {"data_type": "timestamp", "timezone": False} for name in ("sold_at", "updated_at")}


@dlt.resource(write_disposition="merge", primary_key=["order_id", "line"], columns=TIMES)
def sales():
    loaded = dlt.current.resource_state().setdefault("loaded", [])
    for file in sorted(Path("landing/sales").glob("*.parquet")):
        if file.name not in loaded:
            loaded.append(file.name)
            yield pq.read_table(file)


destination = dlt.destinations.postgres(os.environ["SERVED"])
pipeline = dlt.pipeline("shop", pipelines_dir="state", destination=destination, dataset_name="star")
pipeline.run(sales, loader_file_format="parquet")
