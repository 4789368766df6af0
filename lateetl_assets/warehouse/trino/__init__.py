"""The warehouse as Iceberg tables on a Trino cluster. Begin at `opening`, then `engine`."""
