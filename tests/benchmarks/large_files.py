"""A Parquet file, and dask arrays, that are far larger than the memory used to fit them."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from measuring import QUICK, command, hidden, show

PARTS, PART_ROWS = (3, 1000) if QUICK else (100, 1_000_000)
# Each pass draws the chunks afresh, as it would read them from disk.
WITH_DASK = f"""
import dask, dask.array as da, unsmear
dask.config.set(scheduler="synchronous")
rng, shape = da.random.default_rng(0), dict(size={PARTS * PART_ROWS}, chunks={PART_ROWS})
error = unsmear.Normal(sd := rng.uniform(0.5, 1.5, **shape))
x = rng.gumbel(4, 1.1, **shape) + sd * rng.normal(**shape)
fit = unsmear.fit(x, error)
"""
POSTERIOR = "unsmear.posterior(fit, x, error).mean().compute()"


def write(path):
    rng, schema = np.random.default_rng(0), pa.schema({"x": pa.float64(), "sd": pa.float64()})
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(PARTS):
            sd = rng.uniform(0.5, 1.5, PART_ROWS)
            writer.write(pa.table([rng.normal(hidden(PART_ROWS, rng), sd), sd], schema=schema))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "in.parquet"))
        fit = ["-m", "unsmear", "fit", path, "--value", "x", "--sd", "sd"]
        rows = [
            ["fit", *command(*fit)],
            ["fit --posterior", *command(*fit, "--posterior", Path(folder, "out.parquet"))],
            ["dask arrays: fit", *command("-c", WITH_DASK)],
            ["dask arrays: fit and posterior", *command("-c", WITH_DASK + POSTERIOR)],
        ]
        show(
            f"{PARTS * PART_ROWS:,} rows, in {path.stat().st_size / 1e6:,.0f} MB.",
            ["command", "seconds", "peak MB"],
            rows,
        )
