"""Tables from files and frames. `encoders.columns` decides what their columns mean."""

from fdd_jax.data.tables.table import Table, from_frame, read_table, stream_table

__all__ = ["Table", "from_frame", "read_table", "stream_table"]
